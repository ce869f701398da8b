// The indices of `take` and `scatter`.
#pragma once

#include <string_view>

#include "algorithms/machinery/value.hpp"

namespace kerjit::algorithms {

/// An index as an offset along an axis, where a negative one counts from the end.
class checked_index {
 public:
  /// `given` is one signed or unsigned number of 64 bits.
  checked_index(const value& given, const index& extent);

  /// The extent, if it lies outside.
  [[nodiscard]] const index& offset() const { return offset_; }
  /// Ends the item with a fault if it lies outside.
  void require_inside(std::string_view algorithm) const;

 private:
  value given_;
  index extent_;
  index offset_;
};

}  // namespace kerjit::algorithms
