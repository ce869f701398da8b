// Broadcasts, votes, reductions and scans over any group, from a sub-group to the root group.
//
// Every item of the group that has not returned must make the call, and exactly those items take part.
// Operators must be associative; they are applied in the order of linear ids. A result has the type that
// the operator gives, of the values and of `first` if there is one, so flags and bytes add up as int.
#pragma once

#include <kerjit/dsl/accumulator.hpp>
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

/// Of values of type V, without a `first`.
template <class V, class Op>
using group_result = started<host<V>, Op>;

/// `x` in the type in which `op` works towards a `Result`.
template <class Result, class Op, class V>
var<running<Result, Op>> operand_for(const V& x) {
  return converted<running<Result, Op>>(x);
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
auto reduce_over_group(G g, const V& x, Op op, detail::site where = KJ_HERE) {
  using result = detail::group_result<V, Op>;
  return detail::converted<result>(
      detail::reduce(detail::collective(g, where), detail::operand_for<result, Op>(x), op));
}

/// Each segment of the sub-group is reduced by itself.
template <class V, class Op>
auto reduce_over_group(sub_group g, const V& x, Op op, const segment_width& width,
                       detail::site where = KJ_HERE) {
  using result = detail::group_result<V, Op>;
  return detail::converted<result>(
      detail::reduce(detail::collective(g, where), detail::operand_for<result, Op>(x), op, width));
}

template <any_group G, class V, class Op, detail::converts_to<detail::host<V>> First = detail::value<V>>
auto reduce_over_group(G g, const V& x, const First& first, Op op, detail::site where = KJ_HERE) {
  using result = detail::started<detail::host<V>, Op, First>;
  const auto start = detail::operand_for<result, Op>(first);
  const auto rest = detail::reduce(detail::collective(g, where), detail::operand_for<result, Op>(x), op);
  return detail::converted<result>(op(start, rest));
}

template <any_group G, class V, class Op>
auto inclusive_scan_over_group(G g, const V& x, Op op, detail::site where = KJ_HERE) {
  using result = detail::group_result<V, Op>;
  return detail::converted<result>(
      detail::scan(detail::collective(g, where), detail::operand_for<result, Op>(x), op).through);
}

template <any_group G, class V, class Op, detail::converts_to<detail::host<V>> First = detail::value<V>>
auto inclusive_scan_over_group(G g, const V& x, Op op, const First& first, detail::site where = KJ_HERE) {
  using result = detail::started<detail::host<V>, Op, First>;
  const auto start = detail::operand_for<result, Op>(first);
  const auto rest =
      detail::scan(detail::collective(g, where), detail::operand_for<result, Op>(x), op).through;
  return detail::converted<result>(op(start, rest));
}

/// `first`, combined with the values of the items before this one.
template <any_group G, class V, class Op, detail::converts_to<detail::host<V>> First = detail::value<V>>
auto exclusive_scan_over_group(G g, const V& x, const First& first, Op op, detail::site where = KJ_HERE) {
  using result = detail::started<detail::host<V>, Op, First>;
  auto sum = detail::operand_for<result, Op>(first);
  const auto before =
      detail::scan(detail::collective(g, where), detail::operand_for<result, Op>(x), op).before;
  KJ_IF (before.exists) sum = op(sum, before.sum);
  return detail::converted<result>(sum);
}

template <any_group G, class V, class Op>
auto exclusive_scan_over_group(G g, const V& x, Op op, detail::site where = KJ_HERE) {
  constexpr bool has_identity = detail::has_identity<detail::host<V>, Op>;
  static_assert(has_identity, "kerjit: an exclusive scan with your own operator needs a first value");
  if constexpr (has_identity)
    return exclusive_scan_over_group(g, x, detail::identity_of<detail::host<V>, Op>(), op, where);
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
