// A line as sorted runs of codes, and the merges that double them.
#pragma once

#include <kerjit/dsl/bits.hpp>
#include <kerjit/dsl/group_algorithms.hpp>

#include <limits>

#include "algorithms/sorting/first_where.hpp"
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

  /// Makes the run of this size that starts at `begin`. `load` gives the code at each position below
  /// `length`.
  template <class Load>
  void sort(const index& begin, const index& size, const index& length, const Load& load) const {
    const index end = min(begin + size, padded_);
    var<bool> is_in_order = false;
    KJ_IF (size >= shortest_tested) is_in_order = copy_while_in_order(begin, size, length, load);
    group_barrier(sub_group{});
    // Each run is merged as soon as its partner is ready, while both are in some cache.
    unroll(1);
    for (const index start : loop(where(is_in_order, end, begin), end, batch)) {
      const index done = min(start + batch, end);
      unroll(1);
      for (const index first : loop(start, done, window_size)) sort_window(first, length, load);
      unroll(1);
      KJ_FOR (index made = 2 * window_size, (made <= size) & ((done == end) | ((done & (made - 1)) == 0)),
              made *= 2) {
        group_barrier(sub_group{});
        unroll(1);
        KJ_FOR (index first = start & -made, first < done, first += made)
          merger{*this, first, made}.make_all();
      }
      group_barrier(sub_group{});
    }
  }

  /// Of the run of this size that holds `begin`, makes as many codes as lie from there to `begin + count`.
  /// The calls for all such stretches make the whole run.
  void merge_part(const index& begin, const index& count, const index& size) const {
    const index skipped = begin & (size - 1);
    merger{*this, begin - skipped, size}.make(skipped, skipped + count);
  }

 private:
  using column = typename window<Code>::column;
  static constexpr int window_size = window<Code>::size;
  static constexpr int rows = window<Code>::rows;
  static constexpr Code padding = std::numeric_limits<Code>::max();
  /// For a shorter run, the test of its order would be much of the time.
  static constexpr int shortest_tested = 512;
  /// So many codes and their copy fit the nearest cache.
  static constexpr int batch = 8192 / sizeof(Code);

  /// Gives up within a warp's width on keys in no order. Returns whether it made the whole run.
  template <class Load>
  var<bool> copy_while_in_order(const index& begin, const index& size, const index& length,
                                const Load& load) const {
    const index end = min(begin + size, padded_);
    const span<Code> to = of_size(size);
    var<bool> is_in_order = true;
    unroll(1);
    KJ_FOR (index first = begin, is_in_order & (first < end), first += warp_size) {
      const index n = first + own_lane();
      var<Code> own = padding;
      var<Code> next = padding;
      KJ_IF (first + warp_size < min(length, end)) {
        own = load(n);
        next = load(n + 1);
      } else {
        KJ_IF (n < length) own = load(n);
        KJ_IF (n + 1 < min(length, end)) next = load(n + 1);
      }
      is_in_order = !any_of_group(sub_group{}, own > next);
      KJ_IF ((begin & size) != 0) {
        to[begin + end - 1 - n] = own;
      } else {
        to[n] = own;
      }
    }
    return is_in_order;
  }

  template <class Load>
  void sort_window(const index& first, const index& length, const Load& load) const {
    column codes;
    codes.fill(padding);
    KJ_IF (first + window_size <= length) {
      for (int row = 0; row < rows; ++row) codes.at(row) = load(window<Code>::place(first, row));
    } else {
      for (int row = 0; row < rows; ++row) {
        const index n = window<Code>::place(first, row);
        KJ_IF (n < length) codes.at(row) = load(n);
      }
    }
    window<Code> held{codes};
    held.sort((first & window_size) != 0);
    held.store(of_size(window_size), first);
  }

  /// The making of one run from two. Each step gives a window, from the pair's least codes or its greatest.
  class merger {
   public:
    merger(const runs& all, const index& first, const index& size)
        : from_{all.of_size(size >> 1).subspan(first, min(size, all.padded_ - first))},
          to_{all.of_size(size).subspan(first, from_.size())},
          ascending_{min(size >> 1, length())},
          descends_{(first & size) != 0} {}

    /// A step waits long for the last one's ballot, so steps from the two ends take turns.
    void make_all() const {
      in_direction([&](bool descends) {
        const index paired = length() - ascending_;
        index left = 0;
        index peak = ascending_;
        unroll(1);
        for (const index made : loop(0, paired, window_size)) {
          left += step(left, made, false, descends);
          peak += step(peak - window_size, length() - made - window_size, true, descends) - window_size;
        }
        go_on(left, paired, ascending_, descends);
      });
    }

    /// The codes that would be at these places if the run ascended.
    void make(const index& begin, const index& end) const {
      const index left = first_where(max(begin - (length() - ascending_), 0), min(begin, ascending_),
                                     [&](const index& n) { return from_[n] > from_[n + length() - begin]; });
      in_direction([&](bool descends) { go_on(left, begin, min(end, length()), descends); });
    }

   private:
    [[nodiscard]] index length() const { return from_.size(); }

    template <class Trace>
    void in_direction(const Trace& trace) const {
      KJ_IF (descends_) {
        trace(true);
      } else {
        trace(false);
      }
    }

    void go_on(index left, const index& begin, const index& end, bool descends) const {
      unroll(1);
      for (const index made : loop(begin, end, window_size)) left += step(left, made, false, descends);
    }

    /// Makes the window that has `lesser` codes below it, from that at `left` and the one opposite. Returns
    /// how many of the lesser half of those two were at `left`.
    var<int> step(const index& left, const index& lesser, bool keeps_greater, bool descends) const {
      const index greater = length() - lesser - window_size;
      const index right = left + greater + (keeps_greater ? window_size : 0);
      column kept;
      lane_mask crossed = rows == 1 ? std::uint64_t{1} << warp_size : 0;
      for (int row = 0; row < rows; ++row) {
        const var<Code> early = from_[window<Code>::place(left, row)];
        const var<Code> late = from_[window<Code>::place(right, row)];
        kept.at(row) = keeps_greater ? max(early, late) : min(early, late);
        crossed |= group_ballot(sub_group{}, early > late) << (row * warp_size);
      }
      window<Code> held{kept};
      held.sort_bitonic(descends);
      held.store(to_, descends ? greater : lesser);
      return countr_zero(crossed);
    }

    span<Code> from_;
    span<Code> to_;
    index ascending_;  ///< The length of the first of the two.
    var<bool> descends_;
  };

  span<Code> memory_;
  index padded_;
};

}  // namespace kerjit::algorithms
