#include "algorithms/machinery/monoid.hpp"

#include <kerjit/dsl/math.hpp>

#include <limits>

#include "dsl/ir/operation.hpp"

namespace kerjit::algorithms {
namespace {

constexpr std::int64_t nowhere = std::numeric_limits<std::int64_t>::max();

var<bool> compare(ir::opcode op, const value& a, const value& b) {
  return var<bool>{detail::compute(op, a.types()[0], {a.parts().handles[0], b.parts().handles[0]})};
}

var<bool> is_nan(const value& x) { return compare(ir::opcode::not_equal, x, x); }

/// `best` is the extreme of some elements, among them `x`. So if that is NaN, both are.
var<bool> is_best(const value& x, const value& best) {
  return compare(ir::opcode::equal, x, best) || is_nan(x);
}

}  // namespace

value monoid::identity() const {
  if (restarts_) return monoid{op_}.identity().followed_by(value{var<bool>{false}});
  if (!commutes()) return value::zeros(types_of(*op_.type)).followed_by(value{var<bool>{false}});
  return from_element(value{op_.identity()}, nowhere);
}

value monoid::from_element(const value& x, const index& position) const {
  if (restarts_) return monoid{op_}.from_element(x, 0).followed_by(value{position == 0});
  if (op_.finds_position) return x.followed_by(value{position});
  return commutes() ? x : x.followed_by(value{var<bool>{true}});
}

value monoid::apply(const value& earlier, const value& later) const {
  return value{op_.apply(op_.op, earlier.parts(), later.parts())};
}

value monoid::preferred(const value& a, const value& b) const {
  const value best = apply(a.without_last(), b.without_last());
  const auto at_a = a.last<std::int64_t>();
  const auto at_b = b.last<std::int64_t>();
  return from_element(best, where(is_best(b, best) && (at_b < at_a || !is_best(a, best)), at_b, at_a));
}

value monoid::first_best(const value& earlier, const std::vector<value>& elements, const index& first,
                         const std::vector<int>& offsets) const {
  value best = earlier.without_last();
  for (const value& x : elements) best = apply(best, x);
  // Nested choices would become a chain of branches.
  value offset{var<int>{offsets.back()}};
  for (std::size_t k = elements.size() - 1; k-- > 0;)
    offset = select(is_best(elements[k], best), value{var<int>{offsets[k]}}, offset);
  return from_element(
      best, where(is_best(earlier, best), earlier.last<std::int64_t>(), first + offset.last<int>()));
}

value monoid::operator()(const value& earlier, const value& later) const {
  if (restarts_) {
    const monoid plain{op_};
    const auto is_new = later.last<bool>();
    return plain(select(is_new, plain.identity(), earlier.without_last()), later.without_last())
        .followed_by(value{cast<bool>(earlier.last<bool>() | is_new)});
  }
  if (op_.finds_position) return preferred(earlier, later);
  if (commutes()) return apply(earlier, later);
  value sum = select(later.last<bool>(), later, earlier);
  KJ_IF (earlier.last<bool>() & later.last<bool>())
    sum = from_element(apply(earlier.without_last(), later.without_last()), 0);
  return sum;
}

value monoid::result(const value& sum) const {
  if (restarts_) return monoid{op_}.result(sum.without_last());
  if (!op_.finds_position) return commutes() ? sum : sum.without_last();
  // Then every element equals the identity.
  return value{where(sum.last<std::int64_t>() == nowhere, 0, sum.last<std::int64_t>())};
}

void monoid::carry(value& settled, value& recent) const {
  const value sum = apply(settled, recent);
  detail::snapshot lost = recent.parts();
  for (std::size_t n = 0; n < sum.size(); ++n) {
    const auto left_over = [&]<class Real>(Real /*type*/) {
      const auto at = [&](const value& x) { return x.slice(n, 1).last<Real>(); };
      const var<Real> rest = at(recent) - (at(sum) - at(settled));
      // An infinite sum must not become NaN.
      return where(isfinite(rest), rest, 0).node;
    };
    lost.handles[n] = lost.types[n] == ir::type::f32 ? left_over(float{}) : left_over(double{});
  }
  recent = value{lost};
  settled = sum;
}

value monoid::of_all(std::span<const value> items) const {
  if (items.size() == 1) return items.front();
  const value earlier = of_all(items.first(items.size() / 2));
  return (*this)(earlier, of_all(items.subspan(items.size() / 2)));
}

value monoid::reduce_lanes(value x, int step, int width) const {
  for (int distance = step; distance < width; distance *= 2) {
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
