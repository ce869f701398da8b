// An iteration space inside a kernel: from a position to the operands' elements, and on to the formula's
// results.
#pragma once

#include <kerjit/dsl/item.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "algorithms/machinery/divisor.hpp"
#include "algorithms/machinery/launcher.hpp"

namespace kerjit::algorithms {

/// An index into each part. Those that are left out are 0.
using position = std::array<index, 3>;

/// How many neighbours along the inner part one item can move in accesses of 16 bytes, if they are aligned.
/// It does not depend on whether they are, so neither does the order of any sum.
int longest_run(const iteration_space& arrays);
/// Whether each run that starts at a multiple of its length is aligned, in this array.
bool has_aligned_runs(const iteration_space& arrays, const array& one, int run);

/// The formula's results, given an element of each array. `inputs` names the array of each operand.
value evaluated(const formula& from, const std::uint8_t* inputs, const std::vector<value>& of_array);

/// A range kernel with a dimension for each part that has more than one position. `trace` takes a `position`.
template <class Trace>
void launch_over_parts(launcher& call, const std::array<std::int64_t, 3>& counts, const Trace& trace) {
  std::array<std::int64_t, 3> items{1, 1, 1};
  std::uint32_t rank = 0;
  for (const std::int64_t count : counts) {
    call.specialize(count != 1);
    if (count != 1) items.at(rank++) = count;
  }
  call.launch_range(std::max(rank, 1U), items, [&] {
    position at{};
    for (std::size_t which = 0, d = rank; which < at.size(); ++which) {
      if (counts[which] == 1) continue;
      --d;
      at[which] = rank == 1 ? item<1>{}[d] : rank == 2 ? item<2>{}[d] : item<3>{}[d];
    }
    trace(at);
  });
}

/// The constructor passes the iteration space to the kernel; everything else traces.
class elements {
 public:
  elements(launcher& call, const iteration_space& arrays, const formula& from, int run = 1);

  /// Array n's element.
  [[nodiscard]] value load(std::size_t n, const position& at) const;
  [[nodiscard]] std::vector<value> load_run(std::size_t n, const position& at, int count) const;
  [[nodiscard]] value number(std::size_t n) const;
  void prefetch(std::size_t n, const position& at) const;
  /// The elements of all the arrays that are read, one after another; for one position, or for a whole run.
  [[nodiscard]] std::vector<value> load_all(const position& at, int count = 1) const;
  /// `derived` has an element of each derived array, one after another.
  [[nodiscard]] value evaluate(const value& loaded, const value& derived = {}) const;
  /// Loads and evaluates.
  [[nodiscard]] value at(const position& place, const value& derived = {}) const;
  [[nodiscard]] std::vector<value> at(const position& place, int count) const;

  /// For a kernel that evaluates in several blocks, to call before them: an array among the numbers belongs
  /// to the block that first reads it.
  void read_numbers() const;

  /// Each of `results` is what `evaluate` gives. There is one, or a whole run.
  void store(const position& at, const std::vector<value>& results) const;

  /// Whether `load_all` includes this array.
  static bool is_loaded(const array& one) {
    return one.is_read && one.given.kind != operand_kind::number && !one.is_derived();
  }

 private:
  /// One of the layouts beneath an array's strides.
  struct passed_layout {
    std::size_t array;
    number_argument first;
    per_dimension<divisor> divisors;
    per_dimension<number_argument> strides;
    bool gives_small_numbers = false;  ///< They fit in 32 bits, which halves the CPU's code.
  };

  struct passed_array {
    passed_array(std::size_t passed, bool aligned) : parameter{passed}, is_aligned{aligned} {}

    std::size_t parameter;  ///< Of its memory or its number.
    number_argument first{};
    per_dimension<number_argument> strides;
    bool is_aligned;
  };

  /// Whether it is compiled in. The others are arguments.
  [[nodiscard]] bool is_fixed(std::int64_t stride) const {
    return stride >= -1 && stride <= longest_fixed_stride_;
  }
  void pass_layouts_beneath(launcher& call, std::size_t n);

  [[nodiscard]] index offset(std::size_t n, const position& at) const;
  [[nodiscard]] typed_memory memory(std::size_t n) const;
  /// Array n's elements from `at` on, as places in memory.
  [[nodiscard]] std::vector<detail::initializer> places(std::size_t n, const position& at, int count) const;

  const iteration_space& space_;
  const formula& formula_;
  std::int64_t longest_fixed_stride_;
  per_dimension<divisor> divisors_;
  per_operand<passed_array> arrays_;
  std::vector<passed_layout> beneath_;  ///< In the order in which they apply.
};

}  // namespace kerjit::algorithms
