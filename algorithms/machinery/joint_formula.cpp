#include "algorithms/machinery/joint_formula.hpp"

#include <kerjit/error.hpp>

#include <algorithm>

namespace kerjit::algorithms {

joint_formula::joint_formula(std::span<const formula> parts, std::size_t destinations)
    : parts_{parts.begin(), parts.end()} {
  if (start_of(parts.size()) + destinations > detail::max_operands)
    throw error{errc::invalid,
                "the expressions of one call have at most 64 arrays and numbers, destinations included"};
  for (const formula& each : parts)
    operands_.insert(operands_.end(), each.operands.begin(), each.operands.end());
}

std::size_t joint_formula::start_of(std::size_t part) const {
  std::size_t count = 0;
  for (std::size_t n = 0; n < part; ++n) count += parts_[n].operands.size;
  return count;
}

formula joint_formula::whole() const {
  const auto evaluate = [](const void* erased, const detail::snapshot* elements) {
    value results;
    for (const formula& each : static_cast<const joint_formula*>(erased)->parts_) {
      results.append(value{each.evaluate(each.expression, elements)});
      elements += each.operands.size;
    }
    return results.parts();
  };
  return {{operands_.data(), operands_.size()},
          evaluate,
          this,
          std::ranges::any_of(parts_, &formula::has_user_code),
          &detail::serial_of<joint_formula>,
          false,
          {parts_.data(), parts_.size()}};
}

}  // namespace kerjit::algorithms
