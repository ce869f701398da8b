#include "runtime/device/stream_set.hpp"

#include <kerjit/error.hpp>

#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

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
  std::vector<stream_set*> devices;
};

void print_unheard(const std::exception& fault) {
  const std::string line = fmt::format("kerjit: work failed, and nothing waited for it: {}\n", fault.what());
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

void print_fault_of(ordered_stream& stream) noexcept {
  if (stream.device().backend().was_reset()) return;
  try {
    stream.throw_known_fault();
  } catch (const std::exception& fault) {
    print_unheard(fault);
  }
}

/// A stray access leaves no record, but fails every later call.
void print_loss_of(device_resources& device) noexcept {
  if (device.has().host_calls || device.is_loss_known() || device.backend().was_reset()) return;
  try {
    device.backend().make_stream()->mark(false);
  } catch (const error& fault) {
    if (fault.code() == errc::device_fault) print_unheard(fault);
  }
}

/// Returns whether its work has ended.
bool await(ordered_stream& stream, clock::time_point deadline) noexcept {
  const auto until = [&](auto has_happened) {
    while (!has_happened()) {
      if (clock::now() >= deadline) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    return true;
  };
  try {
    // A thread may hold it for as long as a kernel runs, as in a read.
    if (!until([&] { return !stream.is_held(); })) return false;
    const auto end = stream.mark_unless_captured();
    return !end || until([&] { return end->is_complete(); });
  } catch (const error&) {
    return true;  // A lost device has no work left.
  }
}

void print_faults_at_exit() {
  watched_devices& watched = watched_devices::get();
  if (!watched.is_own()) return;
  const std::scoped_lock lock{watched.mutex};
  const clock::time_point deadline = clock::now() + patience_at_exit;
  bool has_ended = true;
  for (stream_set* const device : std::exchange(watched.devices, {})) {
    for (const std::shared_ptr<ordered_stream>& stream : device->all()) {
      has_ended &= await(*stream, deadline);
      print_fault_of(*stream);
    }
    print_loss_of(device->device());
  }
  if (has_ended) return;
  static_cast<void>(std::fputs(
      "kerjit: the process is exiting with work unfinished; whatever that prints or reports is lost\n",
      stderr));
}

}  // namespace

std::shared_ptr<ordered_stream> stream_set::open(std::unique_ptr<backend::stream> adopted) {
  const bool is_shared = adopted != nullptr;
  std::shared_ptr<ordered_stream> opened{
      new ordered_stream{device_, is_shared ? std::move(adopted) : device_.backend().make_stream(),
                         is_shared},
      [](ordered_stream* finished) {
        // At exit, the driver may have taken its record away by now.
        if (!support::is_exiting()) print_fault_of(*finished);
        delete finished;
      }};
  const std::scoped_lock lock{mutex_};
  std::erase_if(streams_, [](const auto& each) { return each.expired(); });
  streams_.push_back(opened);
  return opened;
}

std::vector<std::shared_ptr<ordered_stream>> stream_set::all() {
  const std::scoped_lock lock{mutex_};
  return lock_all(streams_);
}

void stream_set::report_faults_at_exit() {
  watched_devices& watched = watched_devices::get();
  if (is_watched_.exchange(true) || !watched.is_own()) return;
  const std::scoped_lock lock{watched.mutex};
  watched.devices.push_back(this);
  static_cast<void>(std::atexit(print_faults_at_exit));
}

stream_set::~stream_set() {
  if (!is_watched_) return;
  watched_devices& watched = watched_devices::get();
  if (!watched.is_own()) return;
  const std::scoped_lock lock{watched.mutex};
  std::erase(watched.devices, this);
}

}  // namespace kerjit::runtime
