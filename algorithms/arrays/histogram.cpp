// Histograms. Keys are counted in work-group memory, and only then added to the totals.
//
// Bins that one group cannot hold are sliced over a cluster. Its groups run together and all read the same
// keys, so memory supplies them once, and each counts those in its own slice. Sending each key to its slice's
// holder instead is no faster than atomics on global memory.
#include <kerjit/algorithms/assign.hpp>
#include <kerjit/algorithms/histogram.hpp>
#include <kerjit/algorithms/reduce.hpp>
#include <kerjit/dsl/atomic.hpp>
#include <kerjit/dsl/group_algorithms.hpp>
#include <kerjit/error.hpp>
#include <kerjit/runtime/buffer.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "algorithms/arrays/algorithms.hpp"
#include "algorithms/arrays/binning.hpp"
#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/chunk.hpp"
#include "algorithms/machinery/elements.hpp"
#include "algorithms/machinery/mailbox.hpp"

namespace kerjit::algorithms {
namespace {

/// Up to this, a GPU's last group copies the totals out of the queue's counters, which saves clearing them.
constexpr std::int64_t few_bins = 4096;
constexpr std::int64_t portable_cluster_size = 8;
constexpr std::int64_t reserved_bytes = 1024;  ///< Of work-group memory, for other things than bins.
/// So that 32 bits hold any count in work-group memory.
constexpr std::int64_t max_share = std::int64_t{1} << 31;

enum class counting : int {
  directly,          ///< In the result, which has been cleared.
  in_slices,         ///< In work-group memory, and then likewise.
  through_counters,  ///< In work-group memory, and then in the queue's counters.
  apart,             ///< In work-group memory, and then in the team's own row of a table. For the CPU.
};

/// What is compiled in.
struct histogram_layout {
  chunk_layout chunk;
  int warps;
  counting how;
};

struct histogram_plan {
  histogram_layout layout;
  std::int64_t holders;  ///< The work-groups that hold one set of bins between them.
  std::int64_t slice;    ///< The bins of each.
  std::int64_t teams;    ///< The sets, which share out the keys.
};

chunk_layout chunk_for(const iteration_space& arrays, bool lane_items, int budget_bytes) {
  const int run = lane_items ? 1 : longest_run(arrays);
  const auto is_aligned = [&](const array& one) { return has_aligned_runs(arrays, one, run); };
  return chunk_layout::fitting(std::ranges::all_of(arrays.arrays, is_aligned) ? run : 1, arrays.read_bytes(),
                               lane_items ? 16 : budget_bytes);
}

histogram_plan plan_histogram(const queue& q, const iteration_space& arrays, std::int64_t bins) {
  const device on = q.get_device();
  const bool lane_items = has_lane_items(q);
  const std::int64_t keys = arrays.count(inner);
  const auto room_bytes = static_cast<std::int64_t>(on.local_memory_bytes());
  const std::int64_t slices = divide_up(4 * bins, room_bytes - reserved_bytes);
  counting how = bins <= few_bins ? counting::through_counters : counting::in_slices;
  // With few keys for each bin, clearing and adding up the copies costs more than they save.
  if (bins > few_bins && (keys < 16 * bins || slices > portable_cluster_size)) how = counting::directly;
  // The CPU clears and copies some 32 bins in the time of one atomic on global memory.
  if (lane_items && bins <= 32 * keys && slices <= portable_cluster_size) how = counting::apart;
  const std::int64_t holders = how == counting::directly ? 1 : slices;
  const std::int64_t slice = how == counting::directly ? 0 : divide_up(bins, holders);
  const histogram_layout layout{chunk_for(arrays, lane_items, holders > 1 ? 64 : 32), lane_items ? 1 : 32,
                                how};

  const std::int64_t resident = static_cast<std::int64_t>(on.compute_units()) *
                                std::clamp<std::int64_t>(room_bytes / ((4 * slice) + reserved_bytes), 1,
                                                         how == counting::apart ? 1 : 2);
  const std::int64_t step = std::int64_t{layout.warps} * layout.chunk.size();
  const std::int64_t least_share =
      std::max({step, (lane_items ? 1 : 4) * slice, std::int64_t{lane_items ? 1 << 14 : 1}});
  const std::int64_t teams =
      std::max(std::min(keys / least_share, resident / holders), divide_up(keys, max_share));
  return {layout, holders, slice, teams};
}

class tally {
 public:
  tally(launcher& call, const operand& counts, std::int64_t bins, const iteration_space& arrays,
        const formula& from, const detail::bin_range* range, const histogram_plan& plan)
      : layout_{plan.layout},
        counts_{call.pass_memory(counts)},
        totals_{call, layout_.how == counting::through_counters && plan.teams > 1 ? bins + 1 : 0, 0},
        all_{call, arrays, from, layout_.chunk.run},
        length_{call.pass_number(arrays.count(inner))},
        bins_{call.pass_number(bins)},
        slice_{call.pass_number(plan.slice)} {
    call.specialize(range != nullptr);
    if (range != nullptr) binning_.emplace(call, *range, bins);
    call.specialize(layout_);
    call.specialize(counts.type->size_bytes);
  }

  /// Groups are numbered by team, and then by holder.
  void trace() const {
    if (layout_.how == counting::directly)
      return for_each_key(0, cast<int>(*bins_), [&](const var<int>& bin) { add_to_result(bin, 1); });
    const ptr<std::uint32_t> held = get_work_group_scratch_memory<std::uint32_t>();
    for_each_held_bin([&](const var<int>& slot, const var<int>& /*bin*/) { held[slot] = 0; });
    group_barrier(group<2>{});
    for_each_key(first_held(), count_held(), [&](const var<int>& slot) {
      atomic_ref{held[slot]}.fetch_add(1, memory_order::relaxed, memory_scope::work_group);
    });
    group_barrier(group<2>{});
    if (layout_.how == counting::through_counters) return finish_through_counters(held);
    for_each_held_bin([&](const var<int>& slot, const var<int>& bin) {
      if (layout_.how == counting::apart)
        return (*counts_).store((nd_item<2>{}.get_group(0) * *bins_) + bin, value{held[slot]});
      KJ_IF (held[slot] != 0) add_to_result(bin, held[slot]);
    });
  }

 private:
  [[nodiscard]] var<int> first_held() const {
    return layout_.how != counting::through_counters ? cast<int>(nd_item<2>{}.get_group(1) * *slice_)
                                                     : var<int>{0};
  }
  [[nodiscard]] var<int> count_held() const { return cast<int>(min(*slice_, *bins_ - first_held())); }

  /// Visits the team's keys that lie in the `count` bins from `low`, less `low`.
  template <class Visit>
  void for_each_key(const var<int>& low, const var<int>& count, Visit visit) const {
    const nd_item<2> it;
    const int step = layout_.warps * layout_.chunk.size();
    const index share = ((*length_ - 1) / (it.get_group_range(0) * step) + 1) * step;
    const index begin = it.get_group(0) * share;
    const index end = min(begin + share, *length_);
    const auto offer = [&](const value& key) {
      const var<std::uint32_t> slot = key.last<std::uint32_t>() - low;
      const var<bool> fits_32_bits = (key.last<std::uint64_t>() >> 32) == 0;
      KJ_IF (fits_32_bits & (slot < count)) visit(cast<int>(slot));
    };
    unroll(1);
    for (const index first : loop(begin + (own_warp() * layout_.chunk.size()), end, step))
      read_keys({layout_.chunk, first, end}, offer);
  }

  template <class Offer>
  void read_keys(const chunk& next, const Offer& offer) const {
    std::vector<value> keys;
    var<std::uint32_t> in_doubt = 0;
    for (const value& x : next.read(all_)) {
      const found_bin found = binning_ ? binning_->bin_of(x) : found_bin{x, false};
      in_doubt |= where(found.is_in_doubt, 1U << keys.size(), 0U);
      keys.push_back(found.bin);
    }
    value no_bin = keys.front();
    no_bin = value{var<int>{-1}};
    next.blank(keys, no_bin);
    for (const value& key : keys) offer(key);
    if (!binning_) return;
    // Reading these again keeps the long way out of the loop above, and its registers too.
    KJ_IF (in_doubt != 0) {
      unroll(1);
      for (const auto k : loop(0, layout_.chunk.items())) {
        KJ_IF ((in_doubt >> k & 1) != 0 && next.has(k))
          offer(binning_->settled_bin_of(all_.evaluate(all_.load_all({next.index_of(k)}).front())));
      }
    }
  }

  template <class Visit>
  void for_each_held_bin(Visit visit) const {
    for (const auto first : loop(0, count_held(), layout_.warps * warp_size)) {
      const var<int> slot = first + nd_item<2>{}.get_local_id(1);
      KJ_IF (slot < count_held()) visit(slot, first_held() + slot);
    }
  }

  void add_to_result(const var<int>& bin, const var<std::uint32_t>& count) const {
    if (counts_.type->size_bytes == 4) {
      atomic_ref{counts_.as<std::uint32_t>()[bin]}.fetch_add(count);
    } else {
      atomic_ref{counts_.as<std::uint64_t>()[bin]}.fetch_add(count);
    }
  }

  void finish_through_counters(const ptr<std::uint32_t>& held) const {
    const index groups = nd_item<2>{}.get_group_range(0);
    const span<std::uint64_t> totals = totals_.counters();
    KJ_IF (groups == 1) {
      for_each_held_bin(
          [&](const var<int>& slot, const var<int>& bin) { (*counts_).store(bin, value{held[slot]}); });
    } else {
      for_each_held_bin([&](const var<int>& slot, const var<int>& bin) {
        KJ_IF (held[slot] != 0) atomic_ref{totals[bin]}.fetch_add(held[slot]);
      });
      KJ_IF (totals_.arrive(*bins_, groups, true) == groups - 1) {
        for_each_held_bin([&](const var<int>& /*slot*/, const var<int>& bin) {
          (*counts_).store(bin, value{atomic_ref{totals[bin]}.exchange(0)});
        });
      }
    }
  }

  histogram_layout layout_;
  memory_argument counts_;
  mailbox totals_;
  elements all_;
  number_argument length_;
  number_argument bins_;
  number_argument slice_;
  std::optional<binning> binning_;
};

/// By a kernel, which unlike a fill can overlap its neighbours.
void clear(queue& q, const operand& counts) { q.assign(viewed_as<std::uint32_t>(counts), 0U); }

void add_up_rows(queue& q, const operand& counts, const strided_view<std::uint32_t, 2>& table) {
  counts.type->size_bytes == 4 ? q.reduce_into(viewed_as<std::uint32_t>(counts), table, plus{}, along{0})
                               : q.reduce_into(viewed_as<std::uint64_t>(counts), table, plus{}, along{0});
}

}  // namespace

void histogram(queue& q, const operand& counts, const formula& from, const detail::bin_range* range) {
  if (range != nullptr) check_bounds(*range);
  constexpr std::int64_t max_bins = std::int64_t{1} << 30;
  if (counts.size > max_bins)
    throw error{errc::invalid, fmt::format("a histogram has at most 2^30 bins, not {}", counts.size)};
  const sizes shape = shape_of(from);
  if (product(shape) == 0 || counts.size == 0) return clear(q, counts);
  iteration_space arrays{shape, from};
  if (const array* model = arrays.largest()) arrays.follow(*model);
  arrays.merge();
  protect_sources(q, arrays, counts);

  const histogram_plan plan = plan_histogram(q, arrays, counts.size);
  if (plan.layout.how == counting::directly || plan.layout.how == counting::in_slices) clear(q, counts);
  const bool has_table = plan.layout.how == counting::apart && plan.teams > 1;
  const buffer<std::uint32_t> table =
      has_table ? buffer<std::uint32_t>{q, plan.teams * counts.size} : buffer<std::uint32_t>{};
  launcher call{q, "histogram", from};
  const tally kernel{call, has_table ? detail::operand_of(table) : counts, counts.size, arrays, from, range,
                     plan};
  // The rare path of binning would otherwise take the registers of a second group.
  if (range != nullptr && from.operands.size == 1 && !from.has_user_code && !call.lane_items())
    call.keep_resident(2);
  launch_options options{.any_group_order = true};
  work_group_scratch_size{4 * plan.slice}.apply(options);
  if (plan.holders > 1 && !call.lane_items() && q.get_device().supports(feature::clusters)) {
    cluster_size{1, plan.holders}.apply(options);
    call.keep_to_one_wave(divide_up(arrays.count(inner), max_share));
  }
  call.launch_groups(2, {plan.holders, plan.teams, 1}, plan.layout.warps, [&] { kernel.trace(); }, options);
  if (has_table) add_up_rows(q, counts, {table, {plan.teams, counts.size}});
}

}  // namespace kerjit::algorithms
