// A queue's one decision: whether work runs now, joins a batch or is recorded.
#pragma once

#include <kerjit/runtime/shared.hpp>

#include <array>
#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#include "runtime/memory/first_contents.hpp"
#include "runtime/memory/staging.hpp"
#include "runtime/queue/replay.hpp"
#include "support/attachments.hpp"

namespace kerjit::runtime {

/// Thread-safe. Batches and recordings take only their own thread's work. What a batch holds runs before any
/// other thread's next work, so the order stays, and a failure in it concerns one thread.
class queue_state final : public batch_owner {
 public:
  using memory_list = std::span<detail::counted* const>;
  /// Of a copy's source and destination.
  static std::array<memory_use, 2> copy_uses(ir::byte_range to) {
    return {{{.reads = true, .place = {to.begin, to.begin}}, {.writes = true, .place = to}}};
  }

  /// On the caller's stream if `adopted` is set.
  explicit queue_state(device_state& on, std::unique_ptr<backend::stream> adopted = nullptr)
      : device_{on}, stream_{on.streams().open(std::move(adopted))} {}
  ~queue_state() override;

  /// Both throw in a forked child.
  [[nodiscard]] ordered_stream& stream() const;
  [[nodiscard]] device_state& device() const {
    device_.check_process();
    return device_;
  }

  staging& uploads() { return uploads_; }
  support::attachments& attached() { return attached_; }

  void launch(launch_plan& plan, memory_list memory);
  /// A copy between two views.
  void copy(const backend::copy_command& command, detail::counted* from, detail::counted* to);
  /// A fill, or a copy of the host's data, which lies in `staged` or already in `to`.
  void write(const backend::command& command, detail::counted* to, detail::counted* staged = nullptr);
  void run(replay& graph, collection recorded);
  /// Changes when any of those four is given work.
  [[nodiscard]] std::uint64_t work_given() const { return work_given_.load(std::memory_order_relaxed); }

  void batch(detail::callback body);
  void repeat_while(const bool* flag, detail::counted* flags_owner, detail::callback body);
  /// The result has not been compiled.
  command_list collect(detail::callback body, collected_for purpose);

  /// Hands the open batch, if any, to the stream, for something that must follow it. Throws errc::invalid,
  /// naming the `action`, if this thread is recording.
  void flush(std::string_view action);

  /// Before memory is taken for this queue's work. It may block, so that however long a batch is, and however
  /// far the host is ahead, temporaries that were dropped do not pile up.
  void make_room(std::size_t size_bytes);

  /// Before this queue is given work on the memory, which may be null, by other means than those above.
  /// Throws as `first_contents::note_use` does. Call it with no queue locked.
  void announce(memory_list memory, std::span<const memory_use> uses);

  /// This thread's innermost.
  [[nodiscard]] collection own_collection();
  [[nodiscard]] bool is_recording() { return own_collection().id != 0; }
  /// Whether this thread is inside `precompile`.
  [[nodiscard]] bool is_only_compiling();
  /// Whether any thread has a batch or a recording open.
  [[nodiscard]] bool is_deferring() const { return scopes_.load(std::memory_order_acquire) != 0; }

 private:
  struct recording {
    std::thread::id thread;
    command_list* work;
    collection call;
  };

  struct open_batch {
    int depth = 0;
    std::exception_ptr failure;  ///< Of a piece that has run, until its thread has been told.
  };

  /// Calls `add` with the command list that takes this thread's work. Returns false if there is none.
  template <class Add>
  bool defer(memory_list memory, Add add);
  /// Returns whether all of it is routine for this queue.
  template <class UseOf>
  bool announce_each(memory_list memory, UseOf use_of);
  /// Before this queue first uses another's memory: runs the batch that the other has open, so that there is
  /// something to be ordered after.
  void flush_home_of(allocation& memory);
  /// Throws errc::invalid if another queue is collecting this thread's work, and this one is not.
  void check_may_run();
  void count_work() { work_given_.store(work_given() + 1, std::memory_order_relaxed); }
  /// Before a graph or a loop is given the memory that it was collected with.
  void announce_collected(const command_list& work, collection call);
  void submit(const backend::command& command, memory_list memory);
  void run_now(const backend::command& command, memory_list memory);
  const recording* own_recording();
  /// Null, once any other thread's batch has run, if this thread has none open.
  command_list* own_batch();
  void run_open_batch() override;
  void run_batch();
  /// Runs the batch, and throws if it was this thread's and failed, now or earlier.
  void run_batch_and_report();

  device_state& device_;
  std::shared_ptr<ordered_stream> stream_;
  staging uploads_;
  support::attachments attached_;
  std::atomic<int> scopes_{0};  ///< Open batches and recordings.
  std::atomic<bool> skipped_launch_{false};
  std::atomic<std::uint64_t> work_given_{0};

  std::mutex mutex_;
  std::vector<recording> recordings_;
  std::map<std::thread::id, open_batch> open_batches_;
  std::thread::id author_;              ///< Of what is in `batch_`.
  std::size_t piece_ = 0;               ///< Of the open batch.
  patience patience_ = patience::none;  ///< For what is in `batch_`.
  std::size_t piece_bytes_ = 0;         ///< Allocated since it last ran.
  command_list batch_;
  batch_cache batches_;
};

}  // namespace kerjit::runtime
