#include "algorithms/machinery/look_back.hpp"

#include <kerjit/dsl/group_algorithms.hpp>

#include <bit>

namespace kerjit::algorithms {
namespace {

constexpr int batch_size = warp_size;
/// Half of the lanes that look back read running sums, and half read totals.
constexpr int batches_in_view = 8;

index group_count() { return nd_item<1>{}.get_group_range(0); }

/// The groups' totals come first. Then each batch has its running sum, and its own total.
index running_sum_slot(const index& batch) { return group_count() + (2 * batch); }

}  // namespace

/// Lane 2n has the running sum of the nth batch back, and lane 2n + 1 its total.
struct look_back::earlier_batches {
  value found;
  var<int> start;  ///< The lane with the nearest running sum.
  var<bool> suffice;
};

look_back::look_back(launcher& call, const monoid& sum, std::int64_t groups, int warps)
    : sum_{sum},
      warps_{warps},
      mailbox_{call, groups > 1 ? 1 : 0,
               groups > 1 ? (groups + (2 * divide_up(groups, batch_size))) * sum.max_words() : 0, true} {}

index look_back::take_place() const {
  index place = 0;
  KJ_IF (group_count() > 1) place = mailbox_.arrive(0, group_count(), false);
  return place;
}

value look_back::prefix(const index& place, const value& warp_total) const {
  const local_values of_warp{warp_total.types(), warps_};
  KJ_IF (own_lane() == 0) of_warp.store(own_warp(), warp_total);
  group_barrier(group<1>{});
  KJ_IF (own_warp() == 0) {
    const var<bool> has_warp = own_lane() < warps_;
    const value own = select(has_warp, of_warp.load(min(own_lane(), warps_ - 1)), sum_.identity());
    const monoid::scanned warps = sum_.scan_lanes(own, static_cast<int>(std::bit_ceil<unsigned>(warps_)));
    value before = sum_.identity();
    KJ_IF (group_count() > 1) before = sum_earlier_groups(place, warps.total);
    group_barrier(sub_group{});
    KJ_IF (has_warp) of_warp.store(own_lane(), sum_(before, warps.before));
  }
  group_barrier(group<1>{});
  return of_warp.load(own_warp());
}

look_back::earlier_batches look_back::read_batches(const index& batch) const {
  const var<int> lane = own_lane();
  const index seen = batch - 1 - (lane >> 1);
  earlier_batches result{sum_.identity(), 0, false};
  var<bool> is_known = seen < 0;
  KJ_IF ((seen >= 0) & (lane < 2 * batches_in_view)) {
    const mailbox::reading posted = mailbox_.read(running_sum_slot(seen) + (lane & 1), result.found.types());
    result.found = posted.found;
    is_known = posted.is_posted;
  }
  constexpr std::uint32_t even_lanes = 0x5555'5555U >> (warp_size - (2 * batches_in_view));
  const auto known = cast<std::uint32_t>(group_ballot(sub_group{}, is_known));
  result.start = countr_zero(known & even_lanes);
  result.suffice = result.start < countr_zero(~(known | even_lanes));
  return result;
}

value look_back::sum_earlier_groups(const index& place, const value& group_total) const {
  const index batch = place / batch_size;
  const auto rank = cast<int>(place & (batch_size - 1));
  const var<bool> ends_batch = (rank == batch_size - 1) & (own_lane() == 0);
  KJ_IF (own_lane() == 0) mailbox_.post(place, group_total);

  const auto read_groups = [&] {
    return mailbox_.read((batch * batch_size) + min(own_lane(), rank), group_total.types());
  };
  mailbox::reading groups = read_groups();
  earlier_batches batches = read_batches(batch);
  unroll(1);
  KJ_WHILE (any_of_group(sub_group{}, (own_lane() < rank) & !groups.is_posted)) {
    groups = read_groups();
    batches = read_batches(batch);
  }
  const monoid::scanned within = sum_.scan_lanes(
      select(own_lane() < rank, groups.found, select(own_lane() == rank, group_total, sum_.identity())));
  KJ_IF (ends_batch) mailbox_.post(running_sum_slot(batch) + 1, within.total);

  unroll(1);
  KJ_WHILE (!batches.suffice) batches = read_batches(batch);
  value running = shuffled(batches.found, batches.start);
  unroll(1);
  for (const auto lane : loop(batches.start - 1, 0, -2))
    running = sum_(running, shuffled(batches.found, lane));
  KJ_IF (ends_batch) mailbox_.post(running_sum_slot(batch), sum_(running, within.total));
  return sum_(running, shuffled(within.before, rank));
}

}  // namespace kerjit::algorithms
