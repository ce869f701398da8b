// Broadcasts, votes, reductions and scans over any group, from a sub-group to the root group.
//
// Every item of the group that has not returned must make the call, and exactly those items take part.
// Operators must be associative; they are applied in the order of linear ids.
#pragma once

#include <kerjit/dsl/group_exchange.hpp>

#include <type_traits>

namespace kerjit {
namespace detail {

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
