#include "runtime/process.hpp"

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
