// Several formulas as one.
#pragma once

#include <boost/container/small_vector.hpp>

#include <cstddef>
#include <span>

#include "algorithms/machinery/iteration_space.hpp"
#include "algorithms/machinery/value.hpp"

namespace kerjit::algorithms {

/// Its operands and its results are those of its parts, one after another. It borrows what they do.
class joint_formula {
 public:
  /// Throws errc::invalid if that makes too many operands, beside so many destinations.
  explicit joint_formula(std::span<const formula> parts, std::size_t destinations = 0);
  joint_formula(const joint_formula&) = delete;
  joint_formula& operator=(const joint_formula&) = delete;
  ~joint_formula() = default;

  [[nodiscard]] formula whole() const;
  /// Where this part's operands start among the whole's.
  [[nodiscard]] std::size_t start_of(std::size_t part) const;
  [[nodiscard]] std::span<operand> operands_of(std::size_t part) {
    return {operands_.data() + start_of(part), parts_[part].operands.size};
  }

 private:
  boost::container::small_vector<formula, 4> parts_;
  per_operand<operand> operands_;
};

}  // namespace kerjit::algorithms
