// The CPU's in-order stream.
#pragma once

#include <memory>

#include "runtime/backend.hpp"
#include "runtime/cpu/pool.hpp"

namespace kerjit::backend::cpu {

/// The pool outlives the stream and its events.
std::unique_ptr<stream> make_stream(pool& threads, std::uint32_t checks = 0);

}  // namespace kerjit::backend::cpu
