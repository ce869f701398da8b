#include "algorithms/arrays/binning.hpp"

#include <fmt/core.h>
#include <kerjit/dsl/bits.hpp>
#include <kerjit/error.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include "dsl/ir/operation.hpp"

namespace kerjit::algorithms {
namespace {

using detail::bin_range;
template <class T>
using limits = std::numeric_limits<T>;

/// With more, too many elements lie within a float estimate's error of an edge.
constexpr std::int64_t most_bins_to_estimate_in_float = 4096;

/// Every whole number up to this is a `Real`.
template <class Real>
constexpr long double whole_limit = std::uint64_t{1} << limits<Real>::digits;
/// Adding it rounds a smaller number to a whole one, which then fills the sum's low bits.
template <class Real>
constexpr Real rounder = 0.75 * whole_limit<Real>;

template <class Real>
using bits_of = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;

/// The whole number to which `rounder` was added. For a negative or a huge one, or NaN, it is above any bin.
template <class Real>
var<bits_of<Real>> whole_number(const var<Real>& biased) {
  return bit_cast<bits_of<Real>>(biased) - std::bit_cast<bits_of<Real>>(rounder<Real>);
}

long double reach_of(const bin_range& range) { return std::max(std::abs(range.low), std::abs(range.high)); }

/// Whether converting an element changes none that is in the range, and brings no other into it.
template <class Real>
bool can_compute_in(const bin_range& range) {
  const std::size_t bytes = ir::size_of(range.element);
  return ir::is_float(range.element) ? bytes <= sizeof(Real)
                                     : bytes < sizeof(Real) || reach_of(range) < whole_limit<Real>;
}

/// The greatest power of two that divides `x`; infinity for 0.
long double lowest_bit(double x) {
  if (x == 0) return limits<long double>::infinity();
  int exponent = 0;
  const auto digits = static_cast<std::uint64_t>(std::abs(std::frexp(x, &exponent)) * 0x1p53);
  return std::ldexp(1.0, exponent - 53 + std::countr_zero(digits));
}

template <class Real>
std::optional<short_edges<Real>> pass_short_edges(launcher& call, const bin_range& range, std::int64_t bins) {
  const auto low = static_cast<double>(range.low);
  const auto high = static_cast<double>(range.high);
  // The estimate must be within half a bin.
  if (!can_compute_in<Real>(range) || low != range.low || high != range.high || 16 * bins > whole_limit<Real>)
    return {};
  const long double unit = std::min(lowest_bit(low), lowest_bit(high));
  if (reach_of(range) > whole_limit<Real> / 2 * unit || unit < limits<Real>::min()) return {};

  const long double width = range.high - range.low;
  const std::int64_t common = std::gcd(bins, static_cast<std::int64_t>(width / unit));
  const std::int64_t denominator = bins / common;
  const long double top = denominator * reach_of(range);
  // A margin keeps the width finite, and its inverse normal.
  constexpr long double largest = limits<Real>::max() / 16;
  if (top > std::min(whole_limit<Real> * unit, largest) || bins > largest * width) return {};
  const auto pass = [&](long double x) { return call.pass_as<Real>(static_cast<Real>(x)); };
  return {{pass(low), pass(bins / width), pass(denominator), pass(denominator * range.low),
           pass(width / common)}};
}

/// The least and the greatest `Key` in the range; or 1 and 0 if there is none.
template <class Key>
std::pair<Key, Key> ends_of(const bin_range& range) {
  const auto nearest = [](long double x) {
    return static_cast<Key>(std::clamp<long double>(x, limits<Key>::lowest(), limits<Key>::max()));
  };
  Key first = nearest(floating<Key> ? range.low : std::ceil(range.low));
  Key last = nearest(floating<Key> ? range.high : std::ceil(range.high) - 1);
  if constexpr (floating<Key>) {
    if (first < range.low) first = std::nextafter(first, limits<Key>::max());
    if (last >= range.high) last = std::nextafter(last, limits<Key>::lowest());
  }
  const bool has_any = range.low <= first && first <= last && last < range.high;
  return has_any ? std::pair{first, last} : std::pair<Key, Key>{1, 0};
}

/// `x * shrink`, but that it takes nothing below 2^-900. Beside a bound that needs shrinking, only the sign
/// of so small a number can matter.
template <class Double>
Double shrunk(const Double& x, const Double& shrink) {
  using std::copysign, std::fabs, std::fmax, std::fmin;
  return copysign(fmax(fabs(x) * shrink, fmin(fabs(x), 0x1p-900)), x);
}

template <class Key>
any_edges<Key> pass_any_edges(launcher& call, const bin_range& range, std::int64_t bins) {
  using estimate = typename any_edges<Key>::estimate;
  const auto [first, last] = ends_of<Key>(range);
  const long double bins_per_unit = bins / (range.high - range.low);
  long double scale = 1;
  if constexpr (floating<Key>) {
    constexpr int furthest = limits<Key>::max_exponent - 8;
    scale = std::ldexp(
        1.0, -std::clamp(std::ilogb(std::max(std::abs(first), std::abs(last))), -furthest, furthest));
  }
  const auto rounded = [&](long double x) { return call.pass_as<estimate>(static_cast<estimate>(x)); };

  const double shrink = reach_of(range) > 0x1p960 ? 0x1p-64 : 1;
  const auto head = [&](long double x) {
    return call.pass_as<double>(shrunk(static_cast<double>(x), shrink));
  };
  const auto tail = [&](long double x) { return head(x - static_cast<double>(x)); };
  // A few digits, each times a count of bins, must add up exactly.
  const int digit_bits = 48 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(bins)));
  const int top_bit = std::ilogb(static_cast<double>(reach_of(range)) * shrink) + 2;
  return {call.pass_as<Key>(first),
          call.pass_as<Key>(last),
          rounded(scale),
          rounded(first < last ? bins_per_unit / scale : 0),
          rounded(first <= last ? (first - range.low) * bins_per_unit : 0),
          rounded(bins),
          head(range.low),
          tail(range.low),
          head(range.high),
          tail(range.high),
          call.pass_as<double>(shrink),
          call.pass_as<double>(std::ldexp(rounder<double>, top_bit - digit_bits)),
          call.pass_as<double>(std::ldexp(1.0, -digit_bits))};
}

binning::method pass_method(launcher& call, const bin_range& range, std::int64_t bins) {
  if (const auto edges = pass_short_edges<float>(call, range, bins)) return *edges;
  if (const auto edges = pass_short_edges<double>(call, range, bins)) return *edges;
  if (can_compute_in<float>(range) && bins <= most_bins_to_estimate_in_float)
    return pass_any_edges<float>(call, range, bins);
  if (can_compute_in<double>(range)) return pass_any_edges<double>(call, range, bins);
  if (ir::is_signed(range.element)) return pass_any_edges<std::int64_t>(call, range, bins);
  return pass_any_edges<std::uint64_t>(call, range, bins);
}

}  // namespace

void check_bounds(const bin_range& range) {
  const auto low = static_cast<double>(range.low);
  const auto high = static_cast<double>(range.high);
  if (range.low < range.high && std::isfinite(low) && std::isfinite(high) && (low != 0 || high != 0)) return;
  throw error{errc::invalid,
              fmt::format("a histogram needs a finite range from low to high, not {} to {}", low, high)};
}

template <class Real>
found_bin short_edges<Real>::bin_of(const var<Real>& x) const {
  const var<Real> biased = fma(x - *low, *bins_per_unit, rounder<Real>);
  // The inner step is exact, and the outer one's rounding keeps its sign.
  const var<Real> past_edge =
      fma(x, *denominator, -fma(biased - rounder<Real>, *numerator_step, *first_numerator));
  return {value{whole_number(biased) - (past_edge < 0)}, false};
}

template <class Key>
auto any_edges<Key>::place_of(const var<Key>& x) const -> var<estimate> {
  var<estimate> distance;
  if constexpr (floating<Key>) {
    distance = (x * *scale) - (*first * *scale);
  } else {
    distance = cast<std::uint64_t>(x) - *first;
  }
  // Half a bin outside the range is near no edge.
  return where((x >= *first) & (x <= *last), fma(distance, *bins_per_unit, *first_place), estimate{-0.5});
}

template <class Key>
found_bin any_edges<Key>::bin_of(const var<Key>& x) const {
  const var<estimate> place = place_of(x);
  const var<estimate> biased = place + rounder<estimate>;
  const var<estimate> edge = biased - rounder<estimate>;
  // The estimate has four roundings, and no step cancels. Nothing in the range is below edge 0.
  const var<estimate> past_edge = place - edge;
  const var<bool> is_in_doubt = fabs(past_edge) <= *bins * (2 * limits<estimate>::epsilon()) && edge > 0;
  return {value{where(is_in_doubt, ~0U, cast<std::uint32_t>(whole_number(biased)) - (past_edge < 0))},
          is_in_doubt};
}

/// Adds up the terms a digit at a time, from the top, until the rest of them cannot change the sum's sign.
template <class Key>
var<int> any_edges<Key>::settled_bin_of(const var<Key>& x) const {
  const var<double> edge = rint(place_of(x));
  struct term {
    var<double> weight;
    var<double> rest;
  };
  std::vector<term> terms{
      {edge - *bins, *low_head}, {edge - *bins, *low_tail}, {-edge, *high_head}, {-edge, *high_tail}};
  const auto add_part = [&](const var<double>& part) { terms.push_back({*bins, shrunk(part, *shrink)}); };
  if constexpr (floating<Key>) {
    add_part(x);
  } else {
    add_part((x >> 32) * 0x1p32);
    add_part(cast<std::uint32_t>(x));
  }
  var<double> sum = 0;
  var<double> to_digit = *first_rounder;
  var<bool> is_open = true;
  unroll(1);
  KJ_WHILE (is_open) {
    var<double> at_most = 0;
    for (term& each : terms) {
      const var<double> digit = (each.rest + to_digit) - to_digit;
      each.rest -= digit;
      sum = fma(each.weight, digit, sum);
      at_most = fma(fabs(each.weight), fabs(each.rest), at_most);
    }
    to_digit *= *digit_ratio;
    is_open = fabs(sum) < 2 * at_most;
  }
  return cast<int>(edge) - (sum < 0);
}

binning::binning(launcher& call, const bin_range& range, std::int64_t bins)
    : method_{pass_method(call, range, bins)} {
  call.specialize(static_cast<std::uint8_t>(method_.index()));
}

found_bin binning::bin_of(const value& x) const {
  return std::visit(
      [&]<class Edges>(const Edges& edges) { return edges.bin_of(x.last<typename Edges::key>()); }, method_);
}

value binning::settled_bin_of(const value& x) const {
  const auto settle = [&]<class Edges>(const Edges& edges) {
    if constexpr (requires { &Edges::settled_bin_of; }) {
      return value{edges.settled_bin_of(x.last<typename Edges::key>())};
    } else {
      return bin_of(x).bin;
    }
  };
  return std::visit(settle, method_);
}

}  // namespace kerjit::algorithms
