// The piece of a batch that a queue is collecting, and the replays of its recent ones.
//
// The more a piece is like an earlier one, the less it costs. While its launches are that one's but for their
// values, it only *follows* it, and collects nothing. If it turns out so in the end, it needs no plan. If its
// plan has an earlier one's structure, that one's graph is patched.
#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <memory>

#include "runtime/queue/batch_origin.hpp"

namespace kerjit::runtime {

/// It owns no memory between runs. Not thread-safe.
class batch_cache {
 public:
  /// A piece whose fused kernels are being compiled is repeated as it is for so long. Looking for them costs
  /// the host more than the launches do.
  static constexpr std::chrono::milliseconds time_between_looks{10};

  batch_cache(device_state& device, ordered_stream& stream);
  batch_cache(const batch_cache&) = delete;
  batch_cache& operator=(const batch_cache&) = delete;
  ~batch_cache();

  /// Each piece of a batch gets a graph of its own, even if their structures are equal.
  void start_batch() { piece_ = 0; }

  /// Each returns whether it has taken the work, whose memory is routine for the stream. A launch has had no
  /// check.
  bool follow(const unplanned_launch& launch);
  bool follow(const backend::command& transfer, std::span<detail::counted* const> memory);
  /// For any other work.
  command_list& collect();

  /// Whether it is time to run the piece.
  [[nodiscard]] bool is_full() const;
  /// Makes the next run wait for its fused kernels.
  void be_patient() { patience_ = patience::waits_for_compiler; }

  /// Compiles, fuses, plans and runs the piece, and starts the next. What came before a launch that fails to
  /// compile still runs.
  [[nodiscard]] std::exception_ptr run();

 private:
  struct entry;
  struct history;

  /// Null if the hint leads to no entry, or to one that is due for another look.
  entry* find_current(std::uint64_t hint);
  /// The origin whose next command this piece may repeat, or null.
  batch_origin* leader(const void* kernel);
  void advance(std::span<detail::counted* const> memory);
  [[nodiscard]] std::uint64_t opening_with(const void* kernel) const;
  void run_compiled();
  void run_anew(std::vector<ir::byte_range> abandoned, std::uint64_t collected_structure, bool has_changed);
  /// Gives the entry that now holds the work, if any does.
  entry* run_planned(command_list& planned);
  void repeat(entry& known);

  device_state& device_;
  ordered_stream& stream_;
  std::unique_ptr<history> history_;
  command_list collected_;  ///< While it follows, this has only the memory.
  entry* leader_ = nullptr;
  std::size_t followed_ = 0;
  std::size_t piece_ = 0;
  patience patience_ = patience::none;
};

}  // namespace kerjit::runtime
