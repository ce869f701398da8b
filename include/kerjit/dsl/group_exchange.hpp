// The barrier, and the exchanges through memory that it allows: how collectives reach past one sub-group.
#pragma once

#include <kerjit/dsl/sub_group_algorithms.hpp>

#include <cstddef>

namespace kerjit {

template <class G>
concept any_group = requires { G::fence_scope; };

/// Waits for the group's items that have not returned, and makes their earlier writes visible to each other.
template <any_group G>
void group_barrier(G /*g*/, detail::site where = KJ_HERE) {
  detail::locate(where);
  detail::emit(ir::opcode::barrier, ir::type::none, {}, static_cast<std::uint64_t>(G::fence_scope));
}

namespace detail {

var<int> max_sub_groups();

/// Which sub-groups of the work-group still have items. Making one involves barriers only if some may not.
class present_sub_groups {
 public:
  present_sub_groups();
  /// Valid after the next work-group barrier.
  [[nodiscard]] var<bool> has(const var<int>& id) const;

 private:
  var<bool> in_doubt_;
  work_group_static<int[]> flags_;
};

/// Whether every sub-group of the work-group has all its lanes.
var<bool> are_sub_groups_whole();

/// Combines `at(0)` to `at(count - 1)` in order: each lane a run of them, then all runs as a tree. No lane
/// may have returned.
template <class T, class At, class Op>
partial<T> combine_over_lanes(const var<int>& count, const var<int>& run_length, At at, Op& op) {
  const var<int> lane = sub_group{}.get_local_linear_id();
  partial<T> run;
  for (const auto n : loop(0, run_length)) {
    KJ_IF (lane * run_length + n < count) run.append(at(lane * run_length + n), op);
  }
  for_each_distance([&](int distance) {
    KJ_IF (distance * run_length < count) {
      const var<bool> has_next = (lane + distance) * run_length < count;
      const var<T> next = shuffled(run.sum, where(has_next, lane + distance, lane));
      KJ_IF (has_next) run.sum = op(run.sum, next);
    }
  });
  return {shuffled(run.sum, 0), count > 0};
}

/// Keeps a repeat of this exchange from overwriting what slower items have yet to read.
void end_exchange();

/// Each sub-group offers a total, from the lane where `holds_total`. Combines those with ids below `end`.
template <class T, class Op>
partial<T> combine_sub_groups(const var<T>& total, const var<bool>& holds_total, Op& op,
                              const var<int>& end) {
  const sub_group lanes;
  work_group_static<T[]> totals{max_sub_groups()};
  const present_sub_groups present;
  KJ_IF (holds_total) totals[lanes.get_group_linear_id()] = total;
  group_barrier(group<1>{});
  partial<T> result;
  const auto one_by_one = [&] {
    for (const auto id : loop(0, lanes.get_group_linear_range())) {
      KJ_IF (id < end && present.has(id)) result.append(totals[id], op);
    }
  };
  // A built-in operator takes less time than a shuffle.
  if constexpr (builtin_operator<Op>) {
    one_by_one();
  } else {
    KJ_IF (are_sub_groups_whole() && lanes.get_group_linear_range() <= lanes.get_max_local_range()) {
      const auto at = [&](const var<int>& id) { return totals[id]; };
      result = combine_over_lanes<T>(minimum{}(end, lanes.get_group_linear_range()), 1, at, op);
    } else {
      one_by_one();
    }
  }
  end_exchange();
  return result;
}

template <std::size_t Rank, class T>
var<T> broadcast(group<Rank> g, const var<T>& x, const var<int>& linear_id) {
  work_group_static<T> slot;
  KJ_IF (g.get_local_linear_id() == linear_id) slot = x;
  group_barrier(g);
  var<T> result = slot;
  end_exchange();
  return result;
}

template <std::size_t Rank, class T, class Op>
var<T> reduce(group<Rank> /*g*/, const var<T>& x, Op& op) {
  const var<T> total = reduce(sub_group{}, x, op);
  const var<bool> holds_total = is_first_present_lane();
  return combine_sub_groups(total, holds_total, op, max_sub_groups()).sum;
}

/// Puts the earlier part of a larger group before a scan of the later part.
template <class T, class Op>
scanned<T> joined(partial<T> earlier, const scanned<T>& later, Op& op) {
  const var<T> through = earlier.followed_by(later.through, op);
  KJ_IF (later.before.exists) earlier.append(later.before.sum, op);
  return {earlier, through};
}

template <std::size_t Rank, class T, class Op>
scanned<T> scan(group<Rank> /*g*/, const var<T>& x, Op& op) {
  const sub_group lanes;
  const scanned<T> own = scan(lanes, x, op);
  const var<bool> is_last = (present_lanes() >> lanes.get_local_linear_id()) == 1;
  return joined(combine_sub_groups(own.through, is_last, op, lanes.get_group_linear_id()), own, op);
}

/// Each work-group offers a value that all its items hold. Combines those of the peers in [first, end).
template <std::size_t Rank, class T, class Op>
partial<T> combine_peers(cluster_group<Rank> g, const var<T>& x, Op& op, const var<int>& first,
                         const var<int>& end) {
  work_group_static<T> slot;
  // One item writes: the first that has not returned.
  minimum least;
  const var<int> id = group<Rank>{}.get_local_linear_id();
  var<int> writer = 0;
  KJ_IF (may_have_returned(memory_scope::work_group)) writer = reduce(group<Rank>{}, id, least);
  KJ_IF (id == writer) slot = x;
  group_barrier(g);
  partial<T> result;
  const auto at = [&](const var<int>& n) { return *g.map_to_peer(&slot, first + n); };
  KJ_IF (are_sub_groups_whole() && end - first <= sub_group{}.get_max_local_range()) {
    result = combine_over_lanes<T>(end - first, 1, at, op);
  } else {
    for (const auto n : loop(0, end - first)) result.append(at(n), op);
  }
  group_barrier(g);
  return result;
}

/// Global memory with a T for each work-group, to write before the next root barrier and to read after it.
template <class T>
ptr<T> root_slots() {
  return ptr<T>{emit(ir::opcode::root_slots, ir::type::pointer, {}, sizeof(T))};
}

/// Likewise for all work-groups. Each has one sub-group read the values.
template <std::size_t Rank, class T, class Op>
partial<T> combine_peers(root_group<Rank> g, const var<T>& x, Op& op, const var<int>& end) {
  const group<Rank> own;
  const sub_group lanes;
  const ptr<T> slots = root_slots<T>();
  KJ_IF (own.leader()) slots[own.get_group_linear_id()] = x;
  group_barrier(g);
  var<T> sum;
  KJ_IF (lanes.get_group_linear_id() == 0) {
    const var<int> run_length = (end + lanes.get_local_linear_range() - 1) / lanes.get_local_linear_range();
    sum = combine_over_lanes<T>(end, run_length, [&](const var<int>& n) { return slots[n]; }, op).sum;
  }
  return {broadcast(own, sum, 0), end > 0};
}

template <std::size_t Rank, class T>
var<T> broadcast(root_group<Rank> g, const var<T>& x, const var<int>& linear_id) {
  const ptr<T> slot = root_slots<T>();
  KJ_IF (g.get_local_linear_id() == linear_id) *slot = x;
  group_barrier(g);
  return *slot;
}

template <std::size_t Rank, class T, class Op>
var<T> reduce(root_group<Rank> g, const var<T>& x, Op& op) {
  static_assert(Rank == 1 || has_identity<T, Op> || std::is_same_v<Op, plus>,
                "kerjit: over a root group of several dimensions, reduce with a built-in operator");
  const group<Rank> own;
  return combine_peers(g, reduce(own, x, op), op, own.get_group_linear_range()).sum;
}

template <std::size_t Rank, class T, class Op>
scanned<T> scan(root_group<Rank> g, const var<T>& x, Op& op) {
  static_assert(Rank == 1, "kerjit: a scan over the root group needs a launch of one dimension");
  const group<Rank> own;
  const scanned<T> within = scan(own, x, op);
  return joined(combine_peers(g, reduce(own, x, op), op, own.get_group_linear_id()), within, op);
}

template <std::size_t Rank, class T>
var<T> broadcast(cluster_group<Rank> g, const var<T>& x, const var<int>& linear_id) {
  const group<Rank> own;
  const var<int> peer = linear_id / own.get_local_linear_range();
  auto keep = [](const var<T>& first, const var<T>& /*second*/) { return first; };
  return combine_peers(g, broadcast(own, x, linear_id % own.get_local_linear_range()), keep, peer, peer + 1)
      .sum;
}

template <std::size_t Rank, class T, class Op>
var<T> reduce(cluster_group<Rank> g, const var<T>& x, Op& op) {
  return combine_peers(g, reduce(group<Rank>{}, x, op), op, 0, g.get_group_linear_range()).sum;
}

template <std::size_t Rank, class T, class Op>
scanned<T> scan(cluster_group<Rank> g, const var<T>& x, Op& op) {
  const scanned<T> own = scan(group<Rank>{}, x, op);
  return joined(combine_peers(g, reduce(group<Rank>{}, x, op), op, 0, g.get_group_linear_id()), own, op);
}

}  // namespace detail
}  // namespace kerjit
