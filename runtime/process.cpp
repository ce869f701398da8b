#include "runtime/process.hpp"

#include <kerjit/error.hpp>
#include <kerjit/runtime/shared.hpp>

#include <pthread.h>

#include <atomic>
#include <cstdlib>

namespace kerjit::runtime {
namespace {

std::atomic<unsigned> forks{0};
std::atomic<bool> exiting{false};

}  // namespace

unsigned process_generation() noexcept {
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks.load(std::memory_order_relaxed);
}

void watch_for_exit() {
  static_cast<void>(std::atexit([] { exiting = true; }));
}

bool is_exiting() noexcept { return exiting.load(std::memory_order_relaxed); }

}  // namespace kerjit::runtime

namespace kerjit::detail {

void refuse_moved_from() {
  throw error{errc::invalid,
              "this queue, kernel, tuner or device_value has been moved from, so it names nothing"};
}

counted::counted() noexcept : process_{runtime::process_generation()} {}

counted::~counted() noexcept = default;

void counted::retain() noexcept { std::atomic_ref{owners_}.fetch_add(1, std::memory_order_relaxed); }

void counted::release() noexcept {
  // A child has neither the threads nor the driver state that its parent's objects need in order to end.
  if (std::atomic_ref{owners_}.fetch_sub(1, std::memory_order_acq_rel) == 1 &&
      process_ == runtime::process_generation()) {
    delete this;
  }
}

}  // namespace kerjit::detail
