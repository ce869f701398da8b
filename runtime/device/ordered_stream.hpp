// A stream, with the state that must stay in step with it. It outlives its queue until its work is done.
#pragma once

#include <kerjit/runtime/view.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "dsl/ir/print_log.hpp"
#include "runtime/backend/backend.hpp"
#include "runtime/device/device_resources.hpp"
#include "runtime/device/open_batch.hpp"
#include "runtime/device/overlap.hpp"
#include "runtime/device/spare_blocks.hpp"

namespace kerjit::runtime {

/// Thread-safe. No member calls another stream.
class ordered_stream final : public work_source, public std::enable_shared_from_this<ordered_stream> {
 public:
  ordered_stream(device_resources& device, std::unique_ptr<backend::stream> stream, bool is_shared);
  ordered_stream(const ordered_stream&) = delete;
  ordered_stream& operator=(const ordered_stream&) = delete;
  ~ordered_stream() override;

  [[nodiscard]] device_resources& device() const { return device_; }

  /// Sets what the launch needs to know about this stream, and runs it.
  void launch(backend::launch_command& command, const ir::metadata& kernel, bool reports_faults,
              bool independent);
  /// Runs commands that were planned together; through `replayable` if there is one.
  void run(std::span<const backend::command> commands, backend::graph* replayable = nullptr,
           bool may_spin = false);

  void* allocate(std::size_t size_bytes);
  /// Returns false, having done nothing, if the stream is closed or captured, or refuses.
  bool try_free(void* memory, std::size_t size_bytes) noexcept;
  /// Leaves the small blocks that it has kept to the device's reclaimer.
  void release_spares() noexcept;

  std::shared_ptr<backend::event> mark_timed();
  /// Null while captured. It works after `close` too.
  std::shared_ptr<backend::event> mark_unless_captured() override;
  /// Whether a launch that `may_spin` is not known to have finished.
  [[nodiscard]] bool may_be_spinning();
  /// Blocks if the event is of the other back end.
  void wait_for(std::shared_ptr<const backend::event> other, const device_resources& its_device);
  /// Blocks, writes what kernels have printed, and throws a kernel's fault if there is one.
  void wait();
  /// The same for the work up to one of its events.
  void wait(const backend::event& mark);
  /// The second half of `wait`, for a caller that has waited some other way.
  void after_wait();

  /// Without waiting, and leaving a kernel's fault for a wait to throw too.
  void throw_known_fault();

  /// Whether some thread is inside a call that others would wait for.
  [[nodiscard]] bool is_held() { return !std::unique_lock{mutex_, std::try_to_lock}.owns_lock(); }

  /// Gives the stream to other code, for good.
  void* share();
  [[nodiscard]] bool is_captured() const {
    return is_shared_.load(std::memory_order_relaxed) && stream_->is_captured();
  }

  /// While captured: keeps the object until the capturing graph is gone.
  void keep_for_capture(std::shared_ptr<const void> object);

  /// The address for `launch_values::fault_record`.
  std::uint64_t fault_record();
  /// The same, made ready for this kernel.
  std::uint64_t fault_record_for(const ir::metadata& kernel);
  [[nodiscard]] bool has_unreported_fault(std::uint32_t token) const;

  open_batch& batch() { return batch_; }

  /// The queue is gone. From now on a stream of the caller's is not touched.
  void close() noexcept;

 private:
  using keepsakes = std::vector<std::shared_ptr<const void>>;

  /// Locks the stream for something other than a launch.
  [[nodiscard]] std::unique_lock<std::mutex> interrupt();
  void report_fault();
  void report_lost_lines();

  device_resources& device_;
  std::unique_ptr<backend::stream> stream_;
  std::atomic<bool> is_shared_;
  std::atomic<ir::queue_record*> record_{nullptr};
  std::atomic<std::uint64_t> reported_lines_{0};  ///< Of the record's `lost_lines`.

  std::mutex mutex_;
  overlap_planner planner_;
  spare_blocks spares_;
  std::shared_ptr<backend::event> end_;  ///< Set by `close`.
  bool has_new_spinner_ = false;         ///< Since the next was marked.
  std::shared_ptr<backend::event> after_spinners_;
  std::shared_ptr<backend::event> capture_;
  std::weak_ptr<keepsakes> kept_for_capture_;
  open_batch batch_;
};

/// Those that are still alive.
std::vector<std::shared_ptr<ordered_stream>> lock_all(std::span<const std::weak_ptr<ordered_stream>> streams);

}  // namespace kerjit::runtime
