// Listens to one work-group at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/cpu/checks/ordering.hpp"
#include "runtime/cpu/checks/queue_order.hpp"
#include "runtime/cpu/checks/reporter.hpp"
#include "runtime/cpu/checks/stall.hpp"

namespace kerjit::backend::cpu {

class group_checker;

/// What a launch's groups share.
struct checked_launch {
  std::uint32_t kinds = 0;
  history past;
  reporter findings;
  bool is_promised = false;  ///< To have no hazard with the launch before.
  bool is_shared = false;    ///< With other queues, so each group records what it touches.
  const queue_order* queue = nullptr;

  /// One for each group that can run at once. Each has `group_bytes` of `memory`, of which `local_bytes`
  /// from `local_offset` on are work-group memory.
  std::span<group_checker> slots;
  std::byte* memory = nullptr;
  std::size_t group_bytes = 0;
  std::size_t local_offset = 0;
  std::size_t local_bytes = 0;
};

class alignas(128) group_checker {
 public:
  static jit::checks::listener_function listen;

  /// `leader` is the checker of the cluster's first group.
  void start(checked_launch& launch, std::uint64_t group, group_checker& leader, std::uint64_t cluster_size);
  /// Reports what has been left in doubt.
  void finish();
  /// For a cluster's leader, once all its groups have ended.
  void end_cluster();

  touches& touched() { return touched_; }

 private:
  struct packet_state {
    std::uint64_t alive = 0;
    std::uint64_t waited = 0;  ///< For the launch before.
    /// Lanes that were not at `missed_at`, which is no fault if they go on to return.
    std::uint64_t missing = 0;
    const jit::checks::notice* missed_at = nullptr;
  };

  /// One item's access.
  struct access {
    const jit::checks::notice& notice;
    stamp own;
    memory_place place;
  };

  inline void hear(const jit::checks::notice& notice, const lane_set& items,
                   const jit::checks::notice_operands& operands);
  void hear_access(const jit::checks::notice& notice, const lane_set& items,
                   const jit::checks::notice_operands& operands);
  inline void attend(const jit::checks::notice& notice, const lane_set& items);
  void report_missing(std::uint32_t packet);
  void report_unwritten();
  void pass_barrier(const jit::checks::notice& notice, const lane_set& items);
  void report_absent_peer() const;
  void hear_poll(const jit::checks::notice& notice, const lane_set& items,
                 const jit::checks::notice_operands& operands);
  void record(const jit::checks::notice& notice, const lane_set& items,
              const jit::checks::notice_operands& operands);
  [[nodiscard]] bool is_local(std::uint64_t address) const;
  [[nodiscard]] std::span<group_checker> peers() const { return {leader_, leader_->cluster_.size}; }

  cell local_cell(std::uint64_t offset_bytes, std::uint32_t shift);
  std::uint64_t settle_local_runs(const jit::checks::notice& notice, const lane_set& items,
                                  const jit::checks::notice_operands& operands);
  [[nodiscard]] std::uint64_t own_memory() const;
  void touch_elsewhere(const access& now);
  void touch(cell past, const access& now);
  [[nodiscard]] bool conflicts(stamp earlier, stamp own) const;
  void remember(cell past, const access& now) const;
  void check_promise(const access& now);

  [[nodiscard]] whereabouts item_of(const access& now) const {
    return {&now.notice, order_.group(), now.own.position()};
  }

  checked_launch* launch_ = nullptr;
  ordering order_;
  group_checker* leader_ = nullptr;
  ordering::cluster cluster_;  ///< Only the leader's is used.
  pulse pulse_;                ///< Likewise.
  bool has_peers_ = false;
  stall_watch spins_;
  touches touched_;
  whereabouts last_wide_barrier_;
  /// A peer's latest access to this group's memory, and the `wide_barriers` of that peer then.
  whereabouts last_visit_;
  std::uint64_t visited_after_ = 0;
  std::vector<packet_state> packets_;
  std::vector<shared_word> local_stamps_;  ///< Each cell's first, then each one's second, then third.
  std::size_t used_stamps_ = 0;            ///< The rest are zero.
  /// Held back, since the write that comes too late would show the race behind it.
  whereabouts unwritten_read_;
};

}  // namespace kerjit::backend::cpu
