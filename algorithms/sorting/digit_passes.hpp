// The passes of a radix sort, from the lowest digit up. Each kind of device has its own.
#pragma once

#include <algorithm>

#include "algorithms/machinery/temporary.hpp"
#include "algorithms/sorting/job.hpp"

namespace kerjit::algorithms {

struct digit_plan {
  int passes;  ///< At least two, so the first, which reads all sources, writes no destination.
  int bits;
};

/// A GPU's, in which each pass reads and writes every record once. A work-group orders a stretch of a line in
/// its own memory, and looks back over the earlier stretches for the place of each digit's records.
class group_passes {
 public:
  /// Counts all the digits.
  group_passes(queue& q, const sort_job& whole);

  [[nodiscard]] int count() const { return plan_.passes; }
  void run(int pass, const sort_job& step) const;

 private:
  queue& q_;
  digit_plan plan_;
  int rows_;                ///< The records of each item.
  std::int64_t stretches_;  ///< Of each line.
  temporary words_;
};

/// The CPU's, in which a task counts the digits in a piece of a line, and then moves its records one by one.
class task_passes {
 public:
  task_passes(queue& q, const sort_job& whole);

  [[nodiscard]] int count() const { return plan_.passes; }
  void run(int pass, const sort_job& step) const;

 private:
  queue& q_;
  digit_plan plan_;
  std::int64_t pieces_;  ///< Of each line.
  temporary digits_;     ///< Of each record, in the current pass.
  temporary counts_;     ///< For each piece and digit, if a line has several pieces.
};

/// With digits of at most so many bits.
inline digit_plan plan_digits(const key_order& order, int most_bits) {
  const auto passes = static_cast<int>(std::max<std::int64_t>(divide_up(order.bits, most_bits), 2));
  return {passes, static_cast<int>(divide_up(order.bits, passes))};
}

}  // namespace kerjit::algorithms
