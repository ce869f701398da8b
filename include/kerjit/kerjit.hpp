// All of kerjit: the kernel language, the runtime that launches kernels, and the algorithms over arrays.
#pragma once

#include <kerjit/algorithms.hpp>
#include <kerjit/dsl.hpp>
#include <kerjit/error.hpp>
#include <kerjit/runtime/buffer.hpp>
#include <kerjit/runtime/dlpack.hpp>
#include <kerjit/runtime/queue.hpp>
