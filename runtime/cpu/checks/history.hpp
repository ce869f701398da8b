// What the work-groups of a stream's checked launches know together: the time, and who touched what.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "runtime/cpu/checks/sparse_array.hpp"
#include "runtime/cpu/checks/stamp.hpp"

namespace kerjit::backend::cpu {

/// Times as the items of the same work-group see them, and as all others do.
template <class Time>
using by_reach = std::array<Time, 2>;
enum reach : std::uint8_t { near, far };

/// Thread-safe during a launch. Groups are numbered cluster by cluster.
class history {
 public:
  /// Where the groups of a cluster, or of a launch, agree on when each of their barriers was.
  struct rendezvous {
    std::uint64_t barriers = 0;
    logical_time time = 0;
  };

  void begin_launch(std::uint64_t groups, std::uint64_t items_per_group, bool keeps_previous);

  /// Every time in an earlier launch is less than `start`, and in one before the last than `previous_start`.
  [[nodiscard]] logical_time start() const { return start_; }
  [[nodiscard]] logical_time previous_start() const { return previous_start_; }

  [[nodiscard]] logical_time first_block(std::uint64_t group) const {
    return start_ + (group * times_per_block);
  }
  /// Later than every time so far. Throws std::overflow_error at the end of time.
  logical_time next_block(std::uint64_t group);
  /// Of a time in this launch.
  std::uint64_t owner_of(logical_time time);

  /// For a group that has just passed its `count`th such barrier: a time between all that came before it and
  /// the blocks that are drawn from now on.
  logical_time meet(rendezvous& place, std::uint64_t count);
  rendezvous& root() { return root_; }

  cell global_cell(std::uint64_t address, std::uint32_t shift) {
    return {cells_[shift][address >> shift].data(), 1};
  }
  [[nodiscard]] bool has_cells(std::uint32_t shift) const { return cells_[shift].size_bytes() != 0; }

  /// The time before which a release has covered the accesses of a whole group, or of one item.
  by_reach<shared_word>& released(std::uint64_t group) { return released_[group * release_stride_]; }
  by_reach<shared_word>& released(std::uint64_t group, std::uint32_t position) {
    return released_[(group * release_stride_) + 1 + position];
  }
  /// The time of the latest release that an atomic write to this address, or to one that shares its place,
  /// has followed.
  shared_word& signal_at(std::uint64_t address) { return signals_[address / 4 % signals_.size()]; }

 private:
  logical_time previous_start_ = 0;
  logical_time start_ = 0;
  logical_time first_blocks_end_ = 0;
  std::uint64_t release_stride_ = 0;
  std::array<sparse_array<std::array<shared_word, cell::stamps>>, jit::checks::widest_shift + 1> cells_;
  sparse_array<shared_word> owners_;
  sparse_array<by_reach<shared_word>> released_;
  std::array<shared_word, 4093> signals_{};
  std::atomic<logical_time> next_block_ = times_per_block;
  std::mutex mutex_;
  rendezvous root_;
};

}  // namespace kerjit::backend::cpu
