// An iteration space inside a kernel: from a position to the operands' elements, and on to the formula's
// results.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "algorithms/machinery/launcher.hpp"

namespace kerjit::algorithms {

/// An index into each part. Those that are left out are 0.
using position = std::array<index, 3>;

/// How many neighbours along the inner part one item can move in accesses of 16 bytes, if they are aligned.
/// It does not depend on whether they are, so neither does the order of any sum.
int longest_run(const iteration_space& arrays);
/// Whether each run that starts at a multiple of its length is aligned, in this array.
bool has_aligned_runs(const iteration_space& arrays, const array& one, int run);

/// The constructor passes the iteration space to the kernel; everything else traces.
class elements {
 public:
  elements(launcher& call, const iteration_space& arrays, const formula& from, int run = 1);

  /// Array n's element.
  [[nodiscard]] value load(std::size_t n, const position& at) const;
  /// The elements of all the arrays that are read, one after another; for one position, or for a whole run.
  [[nodiscard]] std::vector<value> load_all(const position& at, int count = 1) const;
  [[nodiscard]] value evaluate(const value& loaded) const;

  /// For a kernel that evaluates in several blocks, to call before them: an array among the numbers belongs
  /// to the block that first reads it.
  void read_numbers() const;

  /// Each of `results` is what `evaluate` gives. There is one, or a whole run.
  void store(const position& at, const std::vector<value>& results) const;

  /// Whether `load_all` includes this array.
  static bool is_loaded(const array& one) { return one.is_read && one.given.kind != operand_kind::number; }

 private:
  /// Divides by a multiplication and a shift.
  struct divisor {
    static divisor passed(launcher& call, std::int64_t by, bool narrow);
    /// Leaves the quotient in `dividend`.
    index take_remainder(index& dividend) const;

    number_argument extent, multiplier, shift;
    bool is_narrow;  ///< It works in 32 bits.
  };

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
