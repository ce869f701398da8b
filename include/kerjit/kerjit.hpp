// All of kerjit: the kernel language, and the runtime that launches kernels.
#pragma once

#include <kerjit/dsl.hpp>
#include <kerjit/error.hpp>
#include <kerjit/runtime/buffer.hpp>
#include <kerjit/runtime/dlpack.hpp>
#include <kerjit/runtime/queue.hpp>
