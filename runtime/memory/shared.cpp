#include <kerjit/error.hpp>
#include <kerjit/runtime/shared.hpp>

#include <atomic>

#include "support/process.hpp"

namespace kerjit::detail {

void refuse_moved_from() {
  throw error{errc::invalid,
              "this queue, kernel, tuner or device_value has been moved from, so it names nothing"};
}

counted::counted() noexcept : process_{support::process_generation()} {}

counted::~counted() noexcept = default;

void counted::retain() noexcept { std::atomic_ref{owners_}.fetch_add(1, std::memory_order_relaxed); }

bool counted::has_one_owner() noexcept {
  return std::atomic_ref{owners_}.load(std::memory_order_acquire) == 1;
}

void counted::release() noexcept {
  // A child has neither the threads nor the driver state that its parent's objects need in order to end.
  if (std::atomic_ref{owners_}.fetch_sub(1, std::memory_order_acq_rel) == 1 &&
      process_ == support::process_generation()) {
    delete this;
  }
}

}  // namespace kerjit::detail
