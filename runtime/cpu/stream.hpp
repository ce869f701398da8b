// The CPU's in-order stream.
#pragma once

#include <memory>

#include "runtime/backend/backend.hpp"
#include "runtime/cpu/checks/traffic.hpp"
#include "runtime/cpu/pool.hpp"

namespace kerjit::backend::cpu {

/// The pool outlives the stream and its events. `others` is shared by the device's streams.
std::unique_ptr<stream> make_stream(pool& threads, std::uint32_t checks, std::shared_ptr<traffic> others);

}  // namespace kerjit::backend::cpu
