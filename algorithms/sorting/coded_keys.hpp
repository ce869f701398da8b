// A sort's keys as signed integers, from which they can be had back bit for bit.
#pragma once

#include <kerjit/dsl/bits.hpp>
#include <kerjit/dsl/group_algorithms.hpp>
#include <kerjit/dsl/math.hpp>

#include <limits>
#include <type_traits>

#include "algorithms/sorting/first_where.hpp"
#include "algorithms/sorting/job.hpp"
#include "dsl/ir/operation.hpp"

namespace kerjit::algorithms {

/// Codes ascend in the order wanted. Keys with equal codes cannot be told apart, so any sort of codes is
/// stable, except among the ties: the two zeros, and the NaNs, which are equal but have different codes.
/// The constructor passes the lines; everything else traces.
template <class Code>
class coded_keys {
 public:
  using code = Code;
  static constexpr bool has_ties = true;

  coded_keys(launcher& call, const sort_job& job, const iteration_space& arrays)
      : type_{job.order.type->number},
        lines_{call, job, arrays},
        flips_{call.pass_as<Code>(job.order.is_descending ? -1 : 0)} {}

  void begin() const { lines_.begin(); }
  [[nodiscard]] index length() const { return lines_.length(); }

  [[nodiscard]] var<Code> load(const index& line, const index& n) const { return code_of(bits_at(line, n)); }
  /// Makes `oddities` negative if the key is a NaN or -0. Without those, a line's ties are all alike.
  [[nodiscard]] var<Code> load(const index& line, const index& n, var<Code>& oddities) const {
    const var<Code> bits = bits_at(line, n);
    const var<Code> magnitude = bits & greatest;
    // Truth values would take twice the instructions, as LLVM packs them.
    if (ir::is_float(type_)) oddities |= (infinity - magnitude) | (bits & (magnitude - 1));
    return code_of(bits);
  }

  void store(const index& line, const index& n, const var<Code>& sorted) const {
    const var<Code> bits = folded(moved(sorted ^ *flips_, offset()));
    lines_.store(line, n, value{detail::emit(ir::opcode::bit_cast, type_, {bits.node}), type_});
  }

  /// Puts the ties among a line's sorted codes back into the order of its source. A whole warp calls it.
  void restore_ties(const index& line, const span<Code>& sorted) const {
    if (!ir::is_float(type_)) return;
    unroll(1);
    for (const var<int> kind : loop(0, 2)) {
      const var<Code> one_end = where(kind == 0, negative_zero, first_nan) ^ *flips_;
      const var<Code> other_end = where(kind == 0, negative_zero + 1, greatest) ^ *flips_;
      restore(line, sorted, min(one_end, other_end), max(one_end, other_end));
    }
  }

 private:
  using word_type = std::make_unsigned_t<Code>;
  using real = std::conditional_t<sizeof(Code) == 4, float, double>;
  static constexpr Code greatest = std::numeric_limits<Code>::max();
  static constexpr Code nans_of_one_sign = (Code{1} << (std::numeric_limits<real>::digits - 1)) - 1;
  static constexpr Code infinity = greatest - nans_of_one_sign;
  static constexpr Code first_nan = greatest - (2 * nans_of_one_sign) + 1;
  static constexpr Code negative_zero = -1 - nans_of_one_sign;

  [[nodiscard]] var<Code> bits_at(const index& line, const index& n) const {
    const value key = lines_.load(line, n);
    return var<Code>{detail::emit(ir::opcode::bit_cast, detail::type_of<Code>, {key.parts().handles[0]})};
  }
  [[nodiscard]] var<Code> code_of(const var<Code>& bits) const {
    return moved(folded(bits), -offset()) ^ *flips_;
  }

  /// Makes a float's bits ascend with it, and is its own inverse.
  [[nodiscard]] var<Code> folded(const var<Code>& bits) const {
    if (ir::is_float(type_)) return bits ^ ((bits >> std::numeric_limits<Code>::digits) & greatest);
    return ir::is_signed(type_) ? bits : bits ^ ~greatest;
  }
  /// It wraps the negative NaNs around to the top.
  [[nodiscard]] Code offset() const { return ir::is_float(type_) ? nans_of_one_sign : 0; }
  static var<Code> moved(const var<Code>& x, Code distance) {
    return cast<Code>(cast<word_type>(x) + static_cast<word_type>(distance));
  }

  void restore(const index& line, const span<Code>& sorted, const var<Code>& low,
               const var<Code>& high) const {
    index next = first_where(0, length(), [&](const index& n) { return sorted[n] >= low; });
    const index end = first_where(next, length(), [&](const index& n) { return sorted[n] > high; });
    const var<bool> differ = next < end && sorted[next] != sorted[end - 1];
    group_barrier(sub_group{});
    unroll(1);
    KJ_FOR (index first = 0, differ & (next < end) & (first < length()), first += warp_size) {
      const index n = first + own_lane();
      var<Code> found = 0;
      KJ_IF (n < length()) found = load(line, n);
      const var<bool> is_tie = cast<bool>((n < length()) & (found >= low) & (found <= high));
      unroll(1);
      KJ_FOR (lane_mask ties = group_ballot(sub_group{}, is_tie), ties != 0, ties &= ties - 1) {
        const value tie = shuffled(value{found}, countr_zero(ties));
        KJ_IF (own_lane() == 0) sorted[next] = tie.last<Code>();
        ++next;
      }
    }
    group_barrier(sub_group{});
  }

  ir::type type_;
  sorted_lines lines_;
  typed_argument<Code> flips_;
};

}  // namespace kerjit::algorithms
