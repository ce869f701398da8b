// A line as sorted runs of codes, and the merges that double them.
#pragma once

#include <kerjit/dsl/bits.hpp>
#include <kerjit/dsl/group_algorithms.hpp>

#include "algorithms/sorting/coded_lines.hpp"
#include "algorithms/sorting/window.hpp"

namespace kerjit::algorithms {

/// Runs have a size that is a power of two, from a window's up, but the last may be shorter. They ascend and
/// descend in turn. So the least codes of a pair are at its two ends, and a merge that reads past the end of
/// one run finds only greater codes there: it needs neither a test nor a sentinel.
///
/// A whole warp makes each call.
template <class Code>
class runs {
 public:
  /// A line takes `memory_for(padded)` codes, where `padded` is its length in whole windows.
  runs(const span<Code>& memory, const index& padded) : memory_{memory}, padded_{padded} {}

  static constexpr std::int64_t memory_for(std::int64_t padded) { return 2 * padded; }

  /// Where the line is once its runs have this size.
  [[nodiscard]] span<Code> of_size(const index& size) const {
    return memory_.subspan((countl_zero(size) & 1) * padded_, padded_);
  }

  /// Makes the run of this size that starts at `begin`. Returns whether its ties may differ.
  var<bool> sort(const coded_lines<Code>& lines, const index& line, const index& begin,
                 const index& size) const {
    const index end = min(begin + size, padded_);
    var<int> suspects = 0;
    // Each run is merged as soon as its partner is ready, while both are in some cache.
    unroll(1);
    for (const index start : loop(begin, end, batch)) {
      const index done = min(start + batch, end);
      unroll(1);
      for (const index first : loop(start, done, window_size)) sort_window(lines, line, first, suspects);
      unroll(1);
      KJ_FOR (index made = 2 * window_size, (made <= size) & ((done == end) | ((done & (made - 1)) == 0)),
              made *= 2) {
        group_barrier(sub_group{});
        unroll(1);
        KJ_FOR (index first = start & -made, first < done, first += made)
          merge(first, made, 0, 0, made);
      }
      group_barrier(sub_group{});
    }
    return any_of_group(sub_group{}, suspects != 0);
  }

  /// Of the run of this size that holds `begin`, makes as many codes as lie from there to `begin + count`.
  /// The calls for all such stretches make the whole run.
  void merge_part(const index& begin, const index& count, const index& size) const {
    const span<Code> from = of_size(size >> 1);
    const index first = begin & -size;
    const index length = min(size, padded_ - first);
    const index ascending = min(size >> 1, length);
    const index skipped = begin - first;
    const index taken =
        first_where(max(skipped - (length - ascending), 0), min(skipped, ascending),
                    [&](const index& n) { return from[first + n] > from[first + length - skipped + n]; });
    merge(first, size, skipped, taken, count);
  }

 private:
  using column = typename window<Code>::column;
  static constexpr int window_size = window<Code>::size;
  static constexpr int rows = window<Code>::rows;
  /// So many codes and their copy fit the nearest cache.
  static constexpr int batch = 8192 / sizeof(Code);

  void sort_window(const coded_lines<Code>& lines, const index& line, const index& first,
                   var<int>& suspects) const {
    column codes;
    codes.fill(coded_lines<Code>::greatest);
    const auto load = [&](int row) {
      codes.at(row) = lines.load(line, window<Code>::place(first, row));
      suspects |= -cast<int>(lines.is_nan_or_negative_zero(codes.at(row)));
    };
    KJ_IF (first + window_size <= lines.length()) {
      for (int row = 0; row < rows; ++row) load(row);
    } else {
      for (int row = 0; row < rows; ++row) {
        KJ_IF (window<Code>::place(first, row) < lines.length()) load(row);
      }
    }
    window<Code> held{codes};
    held.sort((first & window_size) != 0);
    held.store(of_size(window_size), first);
  }

  /// Makes up to `count` codes of the run at `first`, after its `skipped` least. Of those, `taken` are from
  /// the start of the pair.
  void merge(const index& first, const index& size, const index& skipped, const index& taken,
             const index& count) const {
    const span<Code> from = of_size(size >> 1);
    const span<Code> to = of_size(size);
    const index length = min(size, padded_ - first);
    const auto run = [&](bool descends) {
      index left = first + taken;
      unroll(1);
      for (const index made : loop(skipped, min(skipped + count, length), window_size)) {
        const index rest = length - made - window_size;
        window<Code> least = take_least(from, left, left + rest);
        least.sort_bitonic(descends);
        least.store(to, first + (descends ? rest : made));
      }
    };
    KJ_IF ((first & size) != 0) {
      run(true);
    } else {
      run(false);
    }
  }

  /// Of the bitonic codes from `left` to the end of the window at `right`. Moves `left` past those it gave.
  static window<Code> take_least(const span<Code>& from, index& left, const index& right) {
    column least;
    lane_mask greater = rows == 1 ? std::uint64_t{1} << warp_size : 0;
    for (int row = 0; row < rows; ++row) {
      const var<Code> early = from[window<Code>::place(left, row)];
      const var<Code> late = from[window<Code>::place(right, row)];
      least.at(row) = min(early, late);
      greater |= group_ballot(sub_group{}, early > late) << (row * warp_size);
    }
    left += countr_zero(greater);
    return window<Code>{least};
  }

  span<Code> memory_;
  index padded_;
};

}  // namespace kerjit::algorithms
