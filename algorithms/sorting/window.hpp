// Sorting networks over the integers that one of the CPU's warps holds in its vector registers.
#pragma once

#include <kerjit/dsl/math.hpp>
#include <kerjit/dsl/span.hpp>

#include <algorithm>
#include <array>

#include "algorithms/machinery/value.hpp"

namespace kerjit::algorithms {

inline constexpr int window_size = 2 * warp_size;

/// Two integers for each lane. A comparison is always between a lane's own two, so that it is one `min` and
/// one `max` with no lane wasted. Before it, a shuffle brings the partners together, and they stay there.
template <class Code>
class window {
 public:
  window(const var<Code>& first_half, const var<Code>& second_half) : halves_{first_half, second_half} {}

  /// `descends` is the same in all lanes.
  void sort(const var<bool>& descends) {
    // The order is of no account yet, so the bits that are compared most start where they need no shuffle.
    layout_ = {5, 4, 3, 2, 1, 0};
    const auto is_reversed = [&](int half, int bits) {
      return bits == 0 ? var<int>{0} : bits == all_bits ? cast<int>(descends) : bit_of_place(half, bits);
    };
    for (int bits = 0; bits <= all_bits; ++bits) {
      if (bits > 0) merge(bits);
      // A run that is to descend ascends as its complements.
      for (int half = 0; half < 2; ++half) {
        const var<int> next = bits == all_bits ? var<int>{0} : is_reversed(half, bits + 1);
        halves_[half] ^= -cast<Code>(is_reversed(half, bits) ^ next);
      }
    }
  }

  /// For integers that ascend and then descend, or any rotation of such.
  void sort_bitonic(bool descends) { merge(all_bits, descends); }

  void store(const span<Code>& to, const index& first) {
    arrange(in_order);
    for (int half = 0; half < 2; ++half) to[first + (half * warp_size) + own_lane()] = halves_[half];
  }

 private:
  static constexpr int all_bits = 6;
  static constexpr int half_bit = all_bits - 1;
  /// For each bit of a lane's number, and then for the half, the bit of an integer's place that it gives.
  using layout = std::array<int, all_bits>;
  static constexpr layout in_order{0, 1, 2, 3, 4, 5};

  static int holder(const layout& in, int bit) {
    return static_cast<int>(std::ranges::find(in, bit) - in.begin());
  }
  static var<int> own_bit(int half, int which) {
    return which == half_bit ? var<int>{half} : (own_lane() >> which) & 1;
  }
  [[nodiscard]] var<int> bit_of_place(int half, int bit) const { return own_bit(half, holder(layout_, bit)); }

  void arrange(const layout& wanted) {
    if (wanted == layout_) return;
    const std::array before{value{halves_[0]}, value{halves_[1]}};
    for (int half = 0; half < 2; ++half) {
      const auto source = [&](int which) { return own_bit(half, holder(wanted, layout_.at(which))); };
      var<int> lane = 0;
      for (int which = 0; which < half_bit; ++which) lane |= source(which) << which;
      halves_[half] = select(source(half_bit) != 0, shuffled(before[1], lane), shuffled(before[0], lane))
                          .template last<Code>();
    }
    layout_ = wanted;
  }

  /// Puts the places that differ in this bit into one lane, at the cost of one instruction for each register.
  void pair_by(int bit) {
    layout wanted = layout_;
    const int which = holder(layout_, bit);
    std::swap(wanted.at(which), wanted[half_bit]);
    // Within 16 bytes, x86 interleaves two registers or undoes that, but cannot exchange their 4-byte lanes.
    if (sizeof(Code) == 4 && which < 2) std::swap(wanted[0], wanted[1]);
    arrange(wanted);
  }

  /// Sorts each bitonic run of 2^bits.
  void merge(int bits, bool descends = false) {
    for (int bit = bits - 1; bit >= 0; --bit) {
      pair_by(bit);
      const var<Code> least = min(halves_[0], halves_[1]);
      const var<Code> greatest = max(halves_[0], halves_[1]);
      halves_[0] = descends ? greatest : least;
      halves_[1] = descends ? least : greatest;
    }
  }

  std::array<var<Code>, 2> halves_;
  layout layout_ = in_order;
};

}  // namespace kerjit::algorithms
