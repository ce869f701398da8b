// Prefix sums across the work-groups of one launch, in an order that timing cannot change.
//
// Groups form batches of 32. A group's prefix is the sum of the earlier batches, taken strictly from left to
// right, and then a fixed tree over the earlier groups of its own batch. It starts from the nearest batch
// that has posted its running sum, and adds the totals of those after it, which gives the same bits from any
// start.
#pragma once

#include <cstdint>

#include "algorithms/machinery/mailbox.hpp"
#include "algorithms/machinery/monoid.hpp"

namespace kerjit::algorithms {

/// The constructor passes what the kernel needs; everything else traces, and all of a group's items call it.
class look_back {
 public:
  look_back(launcher& call, const monoid& sum, std::int64_t groups, int warps);

  /// This group's place. Places are given out as groups start, so none waits for one that has yet to.
  [[nodiscard]] index take_place() const;

  /// Given this warp's total, the sum of all the warps before it in the launch.
  [[nodiscard]] value prefix(const index& place, const value& warp_total) const;

 private:
  struct earlier_batches;

  /// One warp calls it.
  [[nodiscard]] value sum_earlier_groups(const index& place, const value& group_total) const;
  [[nodiscard]] earlier_batches read_batches(const index& batch) const;

  const monoid& sum_;
  int warps_;
  mailbox mailbox_;
};

}  // namespace kerjit::algorithms
