// Barriers, broadcasts, votes, reductions and scans over any group, from a sub-group to the root group.
//
// Every item of the group that has not returned must make the call, and exactly those items take part.
// Operators must be associative; they are applied in the order of linear ids.
#pragma once

#include <kerjit/dsl/sub_group_algorithms.hpp>

#include <cstddef>
#include <type_traits>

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
  for (const auto id : loop(0, lanes.get_group_linear_range())) {
    KJ_IF (id < end && present.has(id)) result.append(totals[id], op);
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
  for (const auto peer : loop(first, end)) result.append(*g.map_to_peer(&slot, peer), op);
  group_barrier(g);
  return result;
}

/// Global memory with a T for each work-group, to write before the next root barrier and to read after it.
template <class T>
ptr<T> root_slots() {
  return ptr<T>{emit(ir::opcode::root_slots, ir::type::pointer, {}, sizeof(T))};
}

/// Likewise for all work-groups. In each, the lanes of one sub-group take a run of the values each.
template <std::size_t Rank, class T, class Op>
partial<T> combine_peers(root_group<Rank> g, const var<T>& x, Op& op, const var<int>& end) {
  const group<Rank> own;
  const sub_group lanes;
  const ptr<T> slots = root_slots<T>();
  KJ_IF (own.leader()) slots[own.get_group_linear_id()] = x;
  group_barrier(g);
  partial<T> run;
  KJ_IF (lanes.get_group_linear_id() == 0) {
    const var<int> lane = lanes.get_local_linear_id();
    const var<int> length = (end + lanes.get_local_linear_range() - 1) / lanes.get_local_linear_range();
    for (const auto n : loop(lane * length, minimum{}((lane + 1) * length, end))) run.append(slots[n], op);
    for_each_distance([&](int distance) {
      const var<bool> has_next = (lane + distance) * length < end;
      const var<T> next = shuffled(run.sum, where(has_next, lane + distance, lane));
      KJ_IF (has_next) run.sum = op(run.sum, next);
    });
  }
  return {broadcast(own, run.sum, 0), end > 0};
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
  static_assert(Rank == 1 || builtin_operator<Op>,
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

/// Records the caller's line.
template <any_group G>
G collective(G g, site where) {
  locate(where);
  return g;
}

}  // namespace detail

/// `x` of the item with this linear id in the group.
template <any_group G, class V>
detail::value<V> group_broadcast(G g, const V& x, const var<int>& linear_id = 0,
                                 detail::site where = KJ_HERE) {
  return detail::broadcast(detail::collective(g, where), detail::value<V>{x}, linear_id);
}

/// Every item gets the same result.
template <any_group G, class V, class Op>
detail::value<V> reduce_over_group(G g, const V& x, Op op, detail::site where = KJ_HERE) {
  return detail::reduce(detail::collective(g, where), detail::value<V>{x}, op);
}

/// Each segment of the sub-group is reduced by itself.
template <class V, class Op>
detail::value<V> reduce_over_group(sub_group g, const V& x, Op op, const segment_width& width,
                                   detail::site where = KJ_HERE) {
  return detail::reduce(detail::collective(g, where), detail::value<V>{x}, op, width);
}

template <any_group G, class V, class Op>
detail::value<V> reduce_over_group(G g, const V& x, std::type_identity_t<detail::value<V>> first, Op op,
                                   detail::site where = KJ_HERE) {
  const detail::value<V> rest = reduce_over_group(g, x, op, where);
  return op(first, rest);
}

template <any_group G, class V, class Op>
detail::value<V> inclusive_scan_over_group(G g, const V& x, Op op, detail::site where = KJ_HERE) {
  return detail::scan(detail::collective(g, where), detail::value<V>{x}, op).through;
}

template <any_group G, class V, class Op>
detail::value<V> inclusive_scan_over_group(G g, const V& x, Op op,
                                           std::type_identity_t<detail::value<V>> first,
                                           detail::site where = KJ_HERE) {
  const detail::value<V> rest = inclusive_scan_over_group(g, x, op, where);
  return op(first, rest);
}

/// `first`, combined with the values of the items before this one.
template <any_group G, class V, class Op>
detail::value<V> exclusive_scan_over_group(G g, const V& x, std::type_identity_t<detail::value<V>> first,
                                           Op op, detail::site where = KJ_HERE) {
  const auto before = detail::scan(detail::collective(g, where), detail::value<V>{x}, op).before;
  KJ_IF (before.exists) first = op(first, before.sum);
  return first;
}

template <any_group G, scalar_operand V, class Op>
detail::value<V> exclusive_scan_over_group(G g, const V& x, Op op, detail::site where = KJ_HERE) {
  static_assert(builtin_operator<Op>, "kerjit: an exclusive scan with your own operator needs a first value");
  return exclusive_scan_over_group(g, x, Op::template identity<detail::host<V>>(), op, where);
}

template <any_group G>
var<bool> any_of_group(G g, const detail::condition& test) {
  return reduce_over_group(g, var<bool>{test.value}, bit_or{}, test.at);
}

template <any_group G>
var<bool> all_of_group(G g, const detail::condition& test) {
  return reduce_over_group(g, var<bool>{test.value}, bit_and{}, test.at);
}

template <any_group G>
var<bool> none_of_group(G g, const detail::condition& test) {
  return !any_of_group(g, test);
}

}  // namespace kerjit
