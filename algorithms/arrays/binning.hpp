// Finds a number's bin among equal ones, exactly: floor((x - low) * bins / (high - low)) with no rounding.
//
// A rounded estimate names the nearest edge k, so the bin is k or k - 1. The sign of
// bins * x - (bins - k) * low - k * high tells which.
#pragma once

#include <kerjit/algorithms/histogram.hpp>

#include <cstdint>
#include <variant>

#include "algorithms/machinery/launcher.hpp"

namespace kerjit::algorithms {

/// Throws errc::invalid unless the bounds ascend and a double reaches them.
void check_bounds(const detail::bin_range& range);

struct found_bin {
  value bin;  ///< An unsigned integer, which is no bin's for an element outside the range or in doubt.
  var<bool> is_in_doubt;
};

/// For bounds with so few digits that a `Real` holds every edge, times `denominator`. It has no doubts.
template <class Real>
struct short_edges {
  [[nodiscard]] found_bin bin_of(const var<Real>& x) const;

  using key = Real;
  typed_argument<Real> low, bins_per_unit;
  typed_argument<Real> denominator, first_numerator, numerator_step;
};

/// For any bounds. Only an element that the estimate puts very near an edge needs the exact sign.
template <class Key>
struct any_edges {
  [[nodiscard]] found_bin bin_of(const var<Key>& x) const;
  [[nodiscard]] var<int> settled_bin_of(const var<Key>& x) const;

  using key = Key;
  using estimate = std::conditional_t<floating<Key>, Key, double>;
  /// In bins from the low bound.
  [[nodiscard]] var<estimate> place_of(const var<Key>& x) const;

  typed_argument<Key> first, last;  ///< The least and the greatest in the range.
  /// The estimate is (x - first) * scale * bins_per_unit + first_place. The scale keeps each step finite.
  typed_argument<estimate> scale, bins_per_unit, first_place, bins;
  /// For the exact sign: each bound as a sum of two, all times `shrink`.
  typed_argument<double> low_head, low_tail, high_head, high_tail, shrink;
  typed_argument<double> first_rounder, digit_ratio;
};

/// The constructor picks the fastest method that is exact for this range, and passes it to the kernel.
class binning {
 public:
  binning(launcher& call, const detail::bin_range& range, std::int64_t bins);

  /// These trace. The second is for the rare element that the first leaves in doubt, and takes many
  /// registers.
  [[nodiscard]] found_bin bin_of(const value& x) const;
  [[nodiscard]] value settled_bin_of(const value& x) const;

  using method = std::variant<short_edges<float>, short_edges<double>, any_edges<float>, any_edges<double>,
                              any_edges<std::int64_t>, any_edges<std::uint64_t>>;

 private:
  method method_;
};

}  // namespace kerjit::algorithms
