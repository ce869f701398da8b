// Sorting networks over the integers that one of the CPU's warps holds in its vector registers.
#pragma once

#include <kerjit/dsl/math.hpp>
#include <kerjit/dsl/span.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "algorithms/machinery/value.hpp"

namespace kerjit::algorithms {

/// As many integers as fill half of AVX2's registers. A comparison is always between its two halves, so that
/// it is a `min` and a `max` with no lane wasted. Before it, a shuffle brings the partners there, and they
/// stay where it put them.
template <class Code>
class window {
 public:
  static constexpr int size = 256 / sizeof(Code);
  static constexpr int rows = size / warp_size;
  /// What one lane holds.
  using column = std::array<var<Code>, rows>;

  explicit window(const column& codes) : codes_{codes} {}

  /// Of this lane's integer in that row, if the window starts at `first`.
  static index place(const index& first, int row) { return first + (row * warp_size) + own_lane(); }

  /// `descends` is the same in all lanes.
  void sort(const var<bool>& descends) {
    // The order is of no account yet, so the bits that are compared most start where they need no shuffle.
    std::ranges::reverse(layout_);
    const auto is_reversed = [&](int row, int bits) {
      if (bits == 0 || bits > all_bits) return var<int>{0};
      return bits == all_bits ? cast<int>(descends) : own_bit(row, holder(layout_, bits));
    };
    for (int bits = 0; bits <= all_bits; ++bits) {
      merge(bits, false);
      // A run that is to descend ascends as its complements.
      for (int row = 0; row < rows; ++row)
        codes_.at(row) ^= -cast<Code>(is_reversed(row, bits) ^ is_reversed(row, bits + 1));
    }
  }

  /// For integers that ascend and then descend, or any rotation of such.
  void sort_bitonic(bool descends) { merge(all_bits, descends); }

  void store(const span<Code>& to, const index& first) {
    arrange(in_order());
    for (int row = 0; row < rows; ++row) to[place(first, row)] = codes_.at(row);
  }

 private:
  static constexpr int lane_bits = std::countr_zero<unsigned>(warp_size);
  static constexpr int all_bits = std::countr_zero<unsigned>(size);
  static constexpr int half_bit = all_bits - 1;
  /// So many of a lane's bits count 4-byte integers within 16 bytes.
  static constexpr int near_bits = 2;

  /// For each bit of a lane's number, and then of a row's, the bit of an integer's place that it gives.
  using layout = std::array<int, all_bits>;

  static layout in_order() {
    layout bits{};
    std::iota(bits.begin(), bits.end(), 0);
    return bits;
  }
  static int holder(const layout& in, int bit) {
    return static_cast<int>(std::ranges::find(in, bit) - in.begin());
  }
  static var<int> own_bit(int row, int which) {
    return which == lane_bits ? var<int>{row} : (own_lane() >> which) & 1;
  }

  /// `source` gives each bit of the number of the lane and the row to read.
  template <class Source>
  [[nodiscard]] value fetch(const Source& source) const {
    var<int> lane = 0;
    for (int which = 0; which < lane_bits; ++which) lane |= source(which) << which;
    const value first = shuffled(value{codes_.front()}, lane);
    return rows == 1 ? first : select(source(half_bit) != 0, shuffled(value{codes_.back()}, lane), first);
  }

  void arrange(const layout& wanted) {
    if (wanted == layout_) return;
    column moved;
    for (int row = 0; row < rows; ++row) {
      const auto source = [&](int which) { return own_bit(row, holder(wanted, layout_.at(which))); };
      moved.at(row) = fetch(source).template last<Code>();
    }
    codes_ = moved;
    layout_ = wanted;
  }

  /// Puts the places that differ in this bit into different halves.
  void pair_by(int bit) {
    layout wanted = layout_;
    const int which = holder(layout_, bit);
    const bool is_near = sizeof(Code) == 4 && which < near_bits;
    // Sending this bit home early leaves the last shuffle within 16 bytes, where LLVM spells it well.
    if (is_near && wanted[half_bit] == near_bits) std::swap(wanted[near_bits], wanted[half_bit]);
    std::swap(wanted.at(which), wanted[half_bit]);
    // Within 16 bytes, x86 interleaves two registers or undoes that, but cannot exchange their 4-byte lanes.
    if (is_near) std::swap(wanted[0], wanted[1]);
    arrange(wanted);
  }

  /// Sorts each bitonic run of 2^bits.
  void merge(int bits, bool descends) {
    for (int bit = bits - 1; bit >= 0; --bit) {
      pair_by(bit);
      column ordered;
      for (int row = 0; row < rows; ++row) {
        const auto of_half = [&](int half) {
          const auto source = [&](int which) {
            return which == half_bit ? var<int>{half} : own_bit(row, which);
          };
          return rows == 2 ? codes_.at(half) : fetch(source).template last<Code>();
        };
        const var<Code> early = of_half(0);
        const var<Code> late = of_half(1);
        ordered.at(row) = select((own_bit(row, half_bit) != 0) != descends, value{max(early, late)},
                                 value{min(early, late)})
                              .template last<Code>();
      }
      codes_ = ordered;
    }
  }

  column codes_;
  layout layout_ = in_order();
};

}  // namespace kerjit::algorithms
