// Exchanges, votes, reductions and scans within a sub-group, over two primitives: shuffle and ballot.
//
// Every item of the sub-group that has not returned must make the call, and exactly those items take part.
// Values may be numbers, pointers, vec or structs. An item that asks for the value of a lane that does not
// exist, or has returned, gets its own.
#pragma once

#include <kerjit/dsl/accumulator.hpp>
#include <kerjit/dsl/bits.hpp>
#include <kerjit/dsl/item.hpp>

#include <cstdint>
#include <type_traits>

namespace kerjit {

/// A bit for each lane.
using lane_mask = var<std::uint64_t>;

/// Splits a sub-group into segments of this many lanes, a power of two, that exchange values separately.
struct segment_width {
  var<int> lanes = sub_group{}.get_max_local_range();
};

namespace detail {

template <class V>
using value = var<host<V>>;

handle shuffle(handle x, const var<int>& source_lane);
lane_mask match(handle x);

/// Whether an item of this one's sub-group, or of its work-group, may have returned by now.
var<bool> may_have_returned(memory_scope within);
/// The lanes that exist and have not returned. Known when compiling, if it can be.
lane_mask present_lanes();
var<bool> all_lanes_present();
var<bool> is_first_present_lane();
/// `lane` if it is present, and else this item's.
var<int> present_or_own(const var<int>& lane);

template <class T>
var<T> shuffled(var<T> x, const var<int>& source_lane) {
  for_each_leaf_in_loops([&](leaf& part) { assign(part.node, shuffle(part.node, source_lane)); }, x);
  return x;
}

template <class T>
var<T> fetched(const var<T>& x, const var<int>& source_lane) {
  const var<int> lane = present_or_own(source_lane);
  return shuffled(x, lane);
}

/// Traces `step(distance)` for distances 1, 2, 4 and so on below the width.
template <class Step>
void for_each_distance(Step step, const segment_width& width = {}) {
  for (int distance = 1; distance < 64; distance *= 2) {
    KJ_IF (distance < width.lanes) step(distance);
  }
}

/// Combines the present lanes from `first` to `last`, one after another: right for any set of lanes.
template <class T, class Op>
var<T> fold_lanes(const var<T>& x, Op& op, const var<int>& first, const var<int>& last) {
  lane_mask rest = present_lanes();
  const var<int> start = countr_zero(rest >> first << first);
  var<T> sum = shuffled(x, start);
  unroll(1);
  KJ_WHILE ((rest &= rest - 1) != 0) {
    const var<int> lane = countr_zero(rest);
    const var<T> next = shuffled(x, lane);
    KJ_IF (lane > start && lane <= last) sum = op(sum, next);
  }
  return sum;
}

}  // namespace detail

/// The lanes for which `test` holds.
lane_mask group_ballot(sub_group g, const detail::condition& test);
var<bool> any_of_group(sub_group g, const detail::condition& test);
var<bool> all_of_group(sub_group g, const detail::condition& test);

/// The lanes whose `x` has the same bits as this one's.
template <class V>
lane_mask group_match(sub_group /*g*/, const V& x, detail::site where = KJ_HERE) {
  detail::locate(where);
  lane_mask same = ~std::uint64_t{0};
  const detail::value<V>& held = x;
  detail::for_each_leaf_in_loops([&](const detail::leaf& part) { same &= detail::match(part.node); }, held);
  return same;
}

/// `x` of the given lane of this item's segment.
template <class V>
detail::value<V> select_from_group(sub_group g, const V& x, const var<int>& lane,
                                   const segment_width& width = {}, detail::site where = KJ_HERE) {
  detail::locate(where);
  return detail::fetched<detail::host<V>>(
      x, (g.get_local_linear_id() & -width.lanes) | (lane & (width.lanes - 1)));
}

/// `x` of the lane `distance` above; its own if that is past the segment's end.
template <class V>
detail::value<V> shift_group_left(sub_group g, const V& x, const var<int>& distance = 1,
                                  const segment_width& width = {}, detail::site at = KJ_HERE) {
  const var<int> lane = g.get_local_linear_id();
  detail::locate(at);
  return detail::fetched<detail::host<V>>(
      x, where((lane & (width.lanes - 1)) + distance < width.lanes, lane + distance, lane));
}

/// `x` of the lane `distance` below; its own if that is before the segment's start.
template <class V>
detail::value<V> shift_group_right(sub_group g, const V& x, const var<int>& distance = 1,
                                   const segment_width& width = {}, detail::site at = KJ_HERE) {
  const var<int> lane = g.get_local_linear_id();
  detail::locate(at);
  return detail::fetched<detail::host<V>>(
      x, where((lane & (width.lanes - 1)) >= distance, lane - distance, lane));
}

/// `x` of the lane whose id differs in the bits of `mask`, within the segment.
template <class V>
detail::value<V> permute_group_by_xor(sub_group g, const V& x, const var<int>& mask,
                                      const segment_width& width = {}, detail::site where = KJ_HERE) {
  detail::locate(where);
  return detail::fetched<detail::host<V>>(x, g.get_local_linear_id() ^ (mask & (width.lanes - 1)));
}

namespace detail {

template <class T>
var<T> broadcast(sub_group /*g*/, const var<T>& x, const var<int>& lane) {
  return fetched(x, lane);
}

template <class T, class Op>
var<T> reduce(sub_group g, var<T> x, Op& op, const segment_width& width = {}) {
  const var<int> lane = g.get_local_linear_id();
  KJ_IF (all_lanes_present()) {
    for_each_distance(
        [&](int distance) {
          const var<T> other = shuffled(x, lane ^ distance);
          if constexpr (builtin_operator<Op> && scalar<lane_t<T>>) {
            x = op(x, other);
          } else {
            // Both lanes of a pair put the lower one's value first, so they agree whatever the operator.
            const var<bool> upper = (lane & distance) != 0;
            const var<T> first = where(upper, other, x);
            const var<T> second = where(upper, x, other);
            x = op(first, second);
          }
        },
        width);
  } else {
    x = fold_lanes(x, op, lane & -width.lanes, lane | (width.lanes - 1));
  }
  return x;
}

/// The combination of some items' values, if there are any.
template <class T>
struct partial {
  var<T> sum;
  var<bool> exists = false;

  template <class Op>
  void append(const var<T>& x, Op& op) {
    KJ_IF (exists)
      sum = op(sum, x);
    else
      sum = x;
    exists = true;
  }

  /// `sum` combined with `x`, or `x` alone.
  template <class Op>
  [[nodiscard]] var<T> followed_by(const var<T>& x, Op& op) const {
    partial longer = *this;
    longer.append(x, op);
    return longer.sum;
  }
};

template <class T>
struct scanned {
  partial<T> before;
  var<T> through;
};

template <class T, class Op>
scanned<T> scan(sub_group g, var<T> x, Op& op) {
  const var<int> lane = g.get_local_linear_id();
  var<int> previous = lane - 1;
  KJ_IF (may_have_returned(memory_scope::sub_group)) {
    x = fold_lanes(x, op, 0, lane);
    previous = 63 - countl_zero(present_lanes() & ((lane_mask{1} << lane) - 1));
  } else {
    for_each_distance([&](int distance) {
      const var<T> lower = shuffled(x, lane - distance);
      KJ_IF (lane >= distance) x = op(lower, x);
    });
  }
  return {{shuffled(x, previous), previous >= 0}, x};
}

}  // namespace detail
}  // namespace kerjit
