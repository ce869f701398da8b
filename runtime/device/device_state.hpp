// A back end's device, with what all of its queues share.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/backend/backend.hpp"
#include "runtime/device/loader.hpp"
#include "runtime/device/pinned_pool.hpp"
#include "runtime/device/printer.hpp"
#include "runtime/device/reclaimer.hpp"
#include "support/process.hpp"

namespace kerjit::runtime {

class context;

/// Thread-safe.
class device_state {
 public:
  /// `original` is null unless this takes the place of a device that was reset.
  device_state(context& owner, std::unique_ptr<backend::device> opened, device_state* original);
  device_state(const device_state&) = delete;
  device_state& operator=(const device_state&) = delete;
  ~device_state();

  [[nodiscard]] context& owner() const { return owner_; }
  [[nodiscard]] backend::device& backend() const { return *backend_; }
  [[nodiscard]] const backend::device_limits& limits() const { return limits_; }
  [[nodiscard]] bool is_cpu() const { return limits_.target.backend == jit::backend::cpu; }
  /// Whether launches are made to overlap.
  [[nodiscard]] bool overlaps() const { return overlaps_; }

  pinned_pool& pinned() { return pinned_; }
  loader& code() { return code_; }
  printer& prints() { return prints_; }
  reclaimer& garbage() { return garbage_; }

  /// Throws errc::invalid in a child that was forked after the device was opened.
  void check_process() const {
    if (process_ != support::process_generation()) refuse_child();
  }

  /// What a public `device` names, however often it has been reset.
  [[nodiscard]] device_state& original() const { return original_; }
  /// Where new queues and queries go: this, or after a reset its successor. Throws in a forked child.
  device_state& current();

  /// On the caller's stream if `adopted` is set.
  std::shared_ptr<ordered_stream> open_stream(std::unique_ptr<backend::stream> adopted = nullptr);
  /// Those that are open or still have work.
  std::vector<std::shared_ptr<ordered_stream>> streams();

  /// For a queue that cannot allocate in its own order. The memory is usable at once.
  void* allocate_now(std::size_t size_bytes);
  /// No work may be using the memory.
  void free_now(void* memory, std::size_t size_bytes);

 private:
  [[noreturn]] void refuse_child() const;
  backend::stream& spare_stream();

  context& owner_;
  device_state& original_;
  std::unique_ptr<backend::device> backend_;
  const backend::device_limits& limits_;
  bool overlaps_;
  unsigned process_ = support::process_generation();
  pinned_pool pinned_;
  loader code_;
  printer prints_{*this};

  std::mutex mutex_;
  std::vector<std::weak_ptr<ordered_stream>> streams_;
  std::unique_ptr<backend::stream> spare_stream_;
  reclaimer garbage_;
  std::unique_ptr<device_state> successor_;
};

}  // namespace kerjit::runtime
