// Which earlier accesses are ordered before those that a work-group makes now.
//
// Barriers are followed exactly. Releases and acquires are followed with one time for each item in place of a
// vector clock: an access is ordered if a release has covered it and the later item has acquired something
// released since. That may hide a race, as between the holders of two different locks, but never invents one.
#pragma once

#include <kerjit/dsl/opcode.hpp>

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/cpu/checks/history.hpp"

namespace kerjit::backend::cpu {

/// Some items of one packet.
struct lane_set {
  std::uint64_t lanes;
  std::uint32_t packet;
  std::uint32_t width;

  [[nodiscard]] std::uint32_t position(std::uint32_t lane) const { return (packet * width) + lane; }
};

template <class Visit>
void for_each_lane(std::uint64_t lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<std::uint32_t>(__builtin_ctzll(lanes)));
}

template <class T>
[[gnu::noinline]] void grow(std::vector<T>& list, std::size_t size) {
  list.resize(size);
}

/// Grows the list as needed.
template <class T>
T& grown_to(std::vector<T>& list, std::size_t index) {
  if (index >= list.size()) [[unlikely]]
    grow(list, index + 1);
  return list[index];
}

class ordering {
 public:
  /// What the groups of a cluster share. They run on one thread.
  struct cluster {
    std::uint64_t size = 1;
    history::rendezvous place;
    logical_time acquired = 0;
  };

  void start(history& past, std::uint64_t group, cluster& peers);

  [[nodiscard]] std::uint64_t group() const { return group_; }
  [[nodiscard]] logical_time now() const { return now_; }
  /// Every access before this time is ordered; and every one of the group's own before the next.
  [[nodiscard]] logical_time floor() const { return floor_; }
  [[nodiscard]] logical_time group_floor() const { return group_floor_; }

  /// How many barriers of its cluster, or of the root group, it has passed.
  [[nodiscard]] std::uint64_t wide_barriers() const { return cluster_barriers_ + root_barriers_; }
  [[nodiscard]] bool has_acquired() const { return acquired_by_any_[far] != 0; }

  [[nodiscard]] bool is_own(stamp access) const { return past_->owner_of(access.time()) == group_; }
  /// `width` is that of a sub-group.
  [[nodiscard]] bool precedes(stamp earlier, std::uint32_t position, std::uint32_t width) const;

  /// Whether no other packet has passed the group barrier that these items are at.
  [[nodiscard]] bool is_first_to_pass(const lane_set& items) {
    return grown_to(packets_, items.packet).group_barriers == group_barriers_;
  }
  void pass_barrier(const lane_set& items, memory_scope scope) {
    if (scope == memory_scope::sub_group) return pass_sub_group_barrier(items);
    // The first packet to pass speaks for the group.
    if (++grown_to(packets_, items.packet).group_barriers > group_barriers_) pass_group_barrier(scope);
  }
  void release(const lane_set& items, memory_scope scope);
  void acquire(const lane_set& items, memory_scope scope);
  /// Before an atomic write, and after an atomic read.
  void signal(std::uint64_t address) const;
  void observe(std::uint64_t address);

 private:
  struct packet_times {
    std::uint64_t group_barriers = 0;
    logical_time floor = 0;
  };

  void tick();
  void pass_group_barrier(memory_scope scope);
  void pass_sub_group_barrier(const lane_set& items);
  [[nodiscard]] logical_time acquired_by(std::uint32_t position, reach from) const;

  history* past_ = nullptr;
  cluster* cluster_ = nullptr;
  std::uint64_t group_ = 0;
  logical_time now_ = 0;
  logical_time floor_ = 0;
  logical_time cluster_floor_ = 0;
  logical_time group_floor_ = 0;
  std::uint64_t group_barriers_ = 0;
  std::uint64_t cluster_barriers_ = 0;
  std::uint64_t root_barriers_ = 0;
  logical_time last_release_ = 0;
  logical_time observed_ = 0;
  by_reach<logical_time> acquired_by_any_{};
  by_reach<logical_time> acquired_by_all_{};
  std::vector<by_reach<logical_time>> acquired_;  ///< By position.
  std::vector<packet_times> packets_;
};

}  // namespace kerjit::backend::cpu
