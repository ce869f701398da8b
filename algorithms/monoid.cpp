#include "algorithms/monoid.hpp"

#include <limits>

namespace kerjit::algorithms {
namespace {

constexpr std::int64_t nowhere = std::numeric_limits<std::int64_t>::max();

var<bool> starts_alike(const value& a, const value& b) {
  return var<bool>{
      detail::compute(ir::opcode::equal, a.types()[0], {a.parts().handles[0], b.parts().handles[0]})};
}

}  // namespace

value monoid::identity() const {
  if (!commutes()) return value::zeros(types_of(*op_.type)).followed_by(value{var<bool>{false}});
  return from_element(value{op_.identity()}, nowhere);
}

value monoid::from_element(const value& x, const index& position) const {
  if (op_.finds_position) return x.followed_by(value{position});
  return commutes() ? x : x.followed_by(value{var<bool>{true}});
}

value monoid::apply(const value& earlier, const value& later) const {
  return value{op_.apply(op_.op, earlier.parts(), later.parts())};
}

value monoid::preferred(const value& a, const value& b) const {
  const value best = apply(a.without_last(), b.without_last());
  const var<bool> b_is_best = starts_alike(b, best);
  const var<bool> are_tied = starts_alike(a, best) == b_is_best;
  return select(where(are_tied, b.last<std::int64_t>() < a.last<std::int64_t>(), b_is_best), b, a);
}

value monoid::first_best(const std::vector<value>& elements, const index& first,
                         const std::vector<int>& offsets) const {
  value best{op_.identity()};
  for (const value& x : elements) best = apply(best, x);
  var<int> offset = -1;
  for (std::size_t k = elements.size(); k-- > 0;)
    offset = where(starts_alike(elements[k], best), offsets[k], offset);
  return from_element(best, where(offset < 0, nowhere, first + offset));
}

value monoid::operator()(const value& earlier, const value& later) const {
  if (op_.finds_position) return preferred(earlier, later);
  if (commutes()) return apply(earlier, later);
  value sum = select(later.last<bool>(), later, earlier);
  KJ_IF (earlier.last<bool>() & later.last<bool>())
    sum = from_element(apply(earlier.without_last(), later.without_last()), 0);
  return sum;
}

value monoid::result(const value& sum) const {
  if (!op_.finds_position) return commutes() ? sum : sum.without_last();
  // Only NaN loses to the identity.
  return value{where(sum.last<std::int64_t>() == nowhere, 0, sum.last<std::int64_t>())};
}

value monoid::reduce_lanes(value x, int step) const {
  for (int distance = step; distance < warp_size; distance *= 2) {
    const value other = shuffled(x, own_lane() ^ distance);
    const var<bool> is_later = (own_lane() & distance) != 0;
    x = commutes() ? (*this)(x, other) : (*this)(select(is_later, other, x), select(is_later, x, other));
  }
  return x;
}

monoid::scanned monoid::scan_lanes(value x, int lanes) const {
  for (int distance = 1; distance < lanes; distance *= 2)
    x = select(own_lane() >= distance, (*this)(shuffled(x, own_lane() - distance), x), x);
  return {select(own_lane() > 0, shuffled(x, own_lane() - 1), identity()), shuffled(x, lanes - 1)};
}

}  // namespace kerjit::algorithms
