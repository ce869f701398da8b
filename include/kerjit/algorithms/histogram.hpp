// queue::histogram.
#pragma once

#include <kerjit/algorithms/expression.hpp>

#include <cstdint>
#include <type_traits>

namespace kerjit {
namespace detail {

/// The formula gives a bin, as an unsigned integer.
void count_bins(queue& q, const operand& counts, const formula& from);

/// Throws errc::invalid unless the bounds are finite and ascend.
void check_bin_bounds(double low, double high, double width);

/// The bin of `x` among equal ones from `low` to below `high`, or -1.
struct even_bin {
  template <class V, class Real>
  var<int> operator()(const V& x, const Real& low, const Real& high, const var<int>& bins) const {
    const Real value = x;
    // Dividing last keeps a value on the edge between two bins out of the lower one. Scaling by a power of
    // two is exact, and keeps the product finite.
    const Real scale = where(high - low > 1, Real{0x1p-31F}, Real{1});
    const Real place = (value - low) * (bins * scale) / ((high - low) * scale);
    return where(value >= low && value < high, min(cast<int>(place), bins - 1), -1);
  }
};

template <>
inline constexpr bool is_library_function<even_bin> = true;

}  // namespace detail

template <class Count, class From>
void queue::histogram(const view<Count>& counts, const From& bins) {
  static_assert(std::is_integral_v<Count> && sizeof(Count) >= 4 && !std::is_const_v<Count>,
                "kerjit: a histogram counts in 32- or 64-bit integers that are not const");
  static_assert(array_expression<From>, "kerjit: a histogram takes an array or an expression over arrays");
  static_assert(detail::integer_operand<detail::value_of<From>>,
                "kerjit: a histogram's bins are integers; for floats give its low and high bounds");
  using bin = std::conditional_t<sizeof(detail::value_of<From>) == 8, std::uint64_t, std::uint32_t>;
  const auto& whole = detail::term_of(bins);
  detail::count_bins(*this, detail::operand_of(counts),
                     detail::described<detail::term<From>, bin>{whole}.template erased<Count>());
}

template <class Count, class From>
void queue::histogram(const view<Count>& counts, const From& values, double low, double high) {
  using value = detail::value_of<From>;
  using bound = std::conditional_t<real<value> && sizeof(value) <= 4, float, double>;
  const auto from = static_cast<bound>(low);
  const auto to = static_cast<bound>(high);
  detail::check_bin_bounds(from, to, to - from);
  histogram(counts, elementwise(detail::even_bin{}, values, from, to, static_cast<int>(counts.size())));
}

}  // namespace kerjit
