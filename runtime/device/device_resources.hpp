// A back end's device, with what all of its streams and allocations share.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "runtime/backend/backend.hpp"
#include "runtime/device/kernel_tokens.hpp"
#include "runtime/device/pinned_pool.hpp"
#include "runtime/device/printer.hpp"
#include "runtime/device/reclaimer.hpp"
#include "support/process.hpp"
#include "support/settings.hpp"

namespace kerjit::runtime {

/// Thread-safe.
class device_resources {
 public:
  /// The settings outlive it.
  device_resources(std::unique_ptr<backend::device> opened, const support::settings& configuration);
  device_resources(const device_resources&) = delete;
  device_resources& operator=(const device_resources&) = delete;
  ~device_resources() = default;

  [[nodiscard]] backend::device& backend() const { return *backend_; }
  [[nodiscard]] const backend::device_limits& limits() const { return limits_; }
  [[nodiscard]] const jit::capabilities& has() const { return limits_.has; }
  [[nodiscard]] const support::settings& settings() const { return settings_; }
  /// Whether launches are made to overlap.
  [[nodiscard]] bool overlaps() const { return overlaps_; }
  /// Whether the two can use each other's events and pinned memory.
  [[nodiscard]] bool shares_back_end_with(const device_resources& other) const {
    return limits_.target.backend == other.limits_.target.backend;
  }

  pinned_pool& pinned() { return pinned_; }
  kernel_tokens& tokens() { return tokens_; }
  printer& prints() { return prints_; }
  reclaimer& garbage() { return garbage_; }

  /// Throws errc::invalid in a child that was forked after the device was opened.
  void check_process() const {
    if (process_ != support::process_generation()) refuse_child();
  }

  /// For a queue that cannot allocate in its own order. The memory is usable at once.
  void* allocate_now(std::size_t size_bytes);
  /// No work may be using the memory.
  void free_now(void* memory, std::size_t size_bytes);

  /// Call it for each failure of the back end that reaches the user.
  void note_thrown(const error& failure) {
    if (failure.code() == errc::device_fault) is_loss_known_ = true;
  }
  [[nodiscard]] bool is_loss_known() const { return is_loss_known_; }

 private:
  [[noreturn]] void refuse_child() const;
  backend::stream& spare_stream();

  std::unique_ptr<backend::device> backend_;
  const backend::device_limits& limits_;
  const support::settings& settings_;
  bool overlaps_;
  unsigned process_ = support::process_generation();
  std::atomic<bool> is_loss_known_ = false;
  pinned_pool pinned_{*backend_};
  kernel_tokens tokens_;
  printer prints_{*backend_, pinned_, tokens_};
  std::mutex spare_mutex_;
  std::unique_ptr<backend::stream> spare_stream_;
  reclaimer garbage_;
};

/// For clean-up, which has nobody to tell of a failure.
void wait_quietly(backend::stream& stream) noexcept;

}  // namespace kerjit::runtime
