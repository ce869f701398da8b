// Everything that a kernel's body can use.
#pragma once

#include <kerjit/dsl/array.hpp>
#include <kerjit/dsl/atomic.hpp>
#include <kerjit/dsl/bits.hpp>
#include <kerjit/dsl/complex.hpp>
#include <kerjit/dsl/control.hpp>
#include <kerjit/dsl/function.hpp>
#include <kerjit/dsl/functional.hpp>
#include <kerjit/dsl/group_algorithms.hpp>
#include <kerjit/dsl/host_math.hpp>
#include <kerjit/dsl/item.hpp>
#include <kerjit/dsl/math.hpp>
#include <kerjit/dsl/mistakes.hpp>
#include <kerjit/dsl/print.hpp>
#include <kerjit/dsl/properties.hpp>
#include <kerjit/dsl/ptx.hpp>
#include <kerjit/dsl/random.hpp>
#include <kerjit/dsl/reducer.hpp>
#include <kerjit/dsl/span.hpp>
#include <kerjit/dsl/standard_names.hpp>
#include <kerjit/dsl/struct.hpp>
#include <kerjit/dsl/tile_access.hpp>
#include <kerjit/dsl/tile_algorithms.hpp>
#include <kerjit/dsl/traits.hpp>
#include <kerjit/dsl/vec.hpp>
#include <kerjit/error.hpp>
