#include "runtime/device/unheard_faults.hpp"

#include <kerjit/error.hpp>

#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/device/device_state.hpp"
#include "runtime/device/ordered_stream.hpp"
#include "support/process.hpp"

namespace kerjit::runtime {
namespace {

using clock = std::chrono::steady_clock;

/// A kernel may be waiting for a host that will never answer.
constexpr std::chrono::seconds patience_at_exit{2};

struct watched_devices {
  /// It is never destroyed.
  static watched_devices& get() {
    static auto* const all = new watched_devices;
    return *all;
  }

  /// A forked child leaves the rest alone, as another thread may have held the lock.
  [[nodiscard]] bool is_own() const { return process == support::process_generation(); }

  unsigned process = support::process_generation();
  std::mutex mutex;
  std::vector<device_state*> devices;
};

void print_fault_of(ordered_stream& stream) noexcept {
  if (stream.device().backend().was_reset()) return;
  try {
    stream.throw_known_fault();
  } catch (const std::exception& fault) {
    const std::string line =
        fmt::format("kerjit: work failed, and nothing waited for it: {}\n", fault.what());
    static_cast<void>(std::fputs(line.c_str(), stderr));
  }
}

void await(ordered_stream& stream, clock::time_point deadline) noexcept {
  try {
    const auto end = stream.mark_unless_captured();
    while (end && !end->is_complete() && clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): a lost device has no work left
  }
}

void print_faults_at_exit() {
  watched_devices& watched = watched_devices::get();
  if (!watched.is_own()) return;
  const std::scoped_lock lock{watched.mutex};
  const clock::time_point deadline = clock::now() + patience_at_exit;
  for (device_state* const device : std::exchange(watched.devices, {})) {
    for (const std::shared_ptr<ordered_stream>& stream : device->streams()) {
      await(*stream, deadline);
      print_fault_of(*stream);
    }
  }
}

}  // namespace

void print_unheard_fault(ordered_stream& finished) noexcept {
  // The driver may have taken its record away by now.
  if (!support::is_exiting()) print_fault_of(finished);
}

fault_watch::fault_watch(device_state& device) : device_{device} {
  watched_devices& watched = watched_devices::get();
  if (!watched.is_own()) return;
  const std::scoped_lock lock{watched.mutex};
  watched.devices.push_back(&device);
  static_cast<void>(std::atexit(print_faults_at_exit));
}

fault_watch::~fault_watch() {
  watched_devices& watched = watched_devices::get();
  if (!watched.is_own()) return;
  const std::scoped_lock lock{watched.mutex};
  std::erase(watched.devices, &device_);
}

}  // namespace kerjit::runtime
