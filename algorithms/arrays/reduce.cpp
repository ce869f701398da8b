// Reductions, in one launch. The inner part is summed for each place in the outer part.
//
// Each warp sums a fixed stretch; the warps of a team, and then the work-groups that split one sum, are
// combined in order. The last group to finish does that, but which one it is changes nothing.
//
// Floats are added as a tree, but for a lane's running sum, which is compensated if it has many steps.
#include <kerjit/algorithms/reduce.hpp>
#include <kerjit/dsl/group_algorithms.hpp>
#include <kerjit/error.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "algorithms/arrays/algorithms.hpp"
#include "algorithms/arrays/long_values.hpp"
#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/chunk.hpp"
#include "algorithms/machinery/elements.hpp"
#include "algorithms/machinery/mailbox.hpp"
#include "algorithms/machinery/monoid.hpp"

namespace kerjit::algorithms {
namespace {

/// The most chunks that a running sum of floats takes without compensation.
constexpr int plain_steps = 8;
constexpr std::int64_t enough_warps = 16384;

/// What is compiled in.
struct reduction_layout {
  chunk_layout chunk;  ///< The lanes that it leaves over go to neighbouring sums, which together are a task.
  int warps;
  int team;  ///< The warps that share a task: all, or one.
  /// For columns on the CPU, as a truth value: the last task steps back to have 32 sums, so it needs no
  /// gathers, and a group's warps take their rows in step, so that it reads long runs of each.
  int abreast = 0;

  [[nodiscard]] bool can_split() const { return team == warps || abreast != 0; }

  [[nodiscard]] int sums_per_task() const { return warp_size / chunk.lanes; }
};

struct reduction_plan {
  reduction_layout layout;
  std::int64_t tasks;
  std::int64_t splits;  ///< Work-groups for each task.
  std::int64_t share;   ///< Elements for each warp.
};

/// Whether neighbouring lanes do better on neighbouring sums than on neighbouring elements of one.
bool prefers_columns(const iteration_space& arrays, bool lane_items) {
  const int fewest_columns = lane_items ? warp_size / 2 : 2;
  if (arrays.count(outer) < fewest_columns) return false;
  if (arrays.count(inner) < warp_size / 2) return true;
  const array* const model = arrays.largest();
  if (model == nullptr) return false;
  const std::int64_t across = std::abs(model->strides[arrays.fastest(outer)]);
  return across != 0 && across < std::abs(model->strides[arrays.fastest(inner)]);
}

/// One core runs a whole group. So a group takes up to 32 neighbouring tasks, which makes each row that it
/// reads a long run, and the rows are split only until there are about 32 groups. Where rows are too few for
/// that, groups get narrower.
reduction_plan plan_columns_for_lanes(const chunk_layout& chunk, std::int64_t tasks, std::int64_t length) {
  constexpr std::int64_t enough_groups = 32;
  constexpr std::int64_t fewest_warps = 8;
  const auto warps_for = [tasks](std::int64_t groups) {
    return tasks < fewest_warps ? 1 : round_up(divide_up(tasks, groups), 4);
  };
  const std::int64_t widest = divide_up(tasks, warp_size);
  const std::int64_t fewest_rows = std::max<std::int64_t>(1024 / warps_for(widest), 128);
  const std::int64_t splits =
      std::clamp<std::int64_t>(length / fewest_rows, 1, divide_up(enough_groups, widest));
  const std::int64_t narrowest = length < fewest_rows ? widest : divide_up(tasks, fewest_warps);
  const std::int64_t warps = warps_for(std::clamp(divide_up(enough_groups, splits), widest, narrowest));
  const std::int64_t share = round_up(std::max<std::int64_t>(divide_up(length, splits), 1), chunk.size());
  return {{chunk, static_cast<int>(warps), 1, 1},
          tasks,
          std::max<std::int64_t>(divide_up(length, share), 1),
          share};
}

/// What one warp reads in a step. Lanes must touch neighbouring memory, so they lie along whichever of the
/// two directions is contiguous.
chunk_layout choose_chunk(const iteration_space& arrays, const monoid& sum, bool lane_items) {
  const std::int64_t length = arrays.count(inner);
  const std::int64_t sums = arrays.count(outer);
  if (prefers_columns(arrays, lane_items)) {
    // Each lane has a sum of its own, and takes several of its elements at once.
    chunk_layout column{1, length < 8 ? 2 : 8, 1};
    if (lane_items) return column;
    if (length < 8) column.rows = static_cast<int>(std::max<std::int64_t>(length, 1));
    // With too few sums for a warp, several lanes share each.
    if (sums <= warp_size / 2)
      column.lanes = warp_size / static_cast<int>(std::bit_ceil<std::uint64_t>(sums));
    return column;
  }
  // All lanes work on one sum, with 32 bytes in flight each unless the sums are shorter than that.
  const std::int64_t bytes = std::max(arrays.read_bytes(), sum.element_bytes());
  const chunk_layout row = chunk_layout::fitting(lane_items ? 1 : longest_run(arrays), bytes, 32);
  return sums > 1 && length < row.size() ? chunk_layout{1, length <= warp_size ? 1 : 2} : row;
}

/// Deals the work out so that there are enough groups to fill a device, and no more, since partial sums must
/// be combined. With many tasks, each warp takes a whole one. With fewer, a group's warps share a task, and
/// with fewer still, several groups split it. So 10^6 rows of 100 get a warp each, 1,000 rows of 10^5 get a
/// few groups each, and a single sum gets a thousand groups or more.
///
/// It depends on the kind of device, and not on its size, so neither do the result's bits.
reduction_plan plan_reduction(const iteration_space& arrays, const monoid& sum, bool lane_items) {
  const std::int64_t length = arrays.count(inner);
  const std::int64_t sums = arrays.count(outer);
  reduction_layout layout{choose_chunk(arrays, sum, lane_items), lane_items ? 1 : 16, 0};
  const std::int64_t tasks = divide_up(sums, layout.sums_per_task());
  if (lane_items && layout.chunk.lanes == 1 && sums >= warp_size)
    return plan_columns_for_lanes(layout.chunk, tasks, length);
  const std::int64_t steps = divide_up(length, layout.chunk.size());
  const std::int64_t enough_groups =
      lane_items ? 256 : std::clamp<std::int64_t>(tasks * steps / 256, 1024, 4096);
  // Handing a group to another core costs as much as adding some thousands of elements.
  const std::int64_t fewest_steps = lane_items ? (1 << 14) / layout.chunk.size() : 1;
  const bool has_team = sums == 1 || (steps >= layout.warps && tasks < 4 * enough_groups);
  layout.team = has_team ? layout.warps : 1;
  // Tasks that are too few to fill a GPU with warps get smaller teams.
  const std::int64_t team =
      std::min<std::int64_t>({steps, enough_warps / std::max<std::int64_t>(tasks, 1), layout.warps});
  if (!has_team && team > 1) {
    layout.warps = layout.team = static_cast<int>(std::bit_floor<std::uint64_t>(team));
    return {layout, tasks, 1, divide_up(steps, layout.team) * layout.chunk.size()};
  }
  const std::int64_t splits = layout.team < layout.warps
                                  ? 1
                                  : std::clamp<std::int64_t>(steps / (layout.team * fewest_steps), 1,
                                                             divide_up(enough_groups, tasks));
  // Whole steps for each warp may leave the last splits with nothing, so they are counted again.
  const std::int64_t steps_each = std::max<std::int64_t>(divide_up(steps, splits * layout.team), 1);
  return {layout, tasks, std::max<std::int64_t>(divide_up(steps, steps_each * layout.team), 1),
          steps_each * layout.chunk.size()};
}

class reduction {
 public:
  reduction(launcher& call, const iteration_space& arrays, const formula& from, const monoid& sum,
            const reduction_plan& plan)
      : sum_{sum},
        layout_{plan.layout},
        partials_{call, plan.splits > 1 ? plan.tasks : 0,
                  plan.splits > 1 ? plan.splits * arrays.count(outer) * sum.max_words() : 0},
        all_{call, arrays, from, layout_.chunk.run},
        length_{call.pass_number(arrays.count(inner))},
        sums_{call.pass_number(arrays.count(outer))},
        share_{call.pass_number(plan.share)},
        steps_per_carry_{call.lane_items() ? plain_steps : 1},
        has_narrow_tail_{call.lane_items() && layout_.chunk.lanes == warp_size},
        carries_elements_{sum.adds_floats() && plan.share > std::int64_t{plain_steps} * layout_.chunk.size()},
        carries_splits_{sum.adds_floats() &&
                        plan.splits > std::int64_t{plain_steps} * layout_.team * chunk_of_splits().size()} {
    call.specialize(layout_);
    call.specialize(std::array{carries_elements_, carries_splits_});
  }

  /// `finish` gets the number of a sum, and its result.
  void trace(const std::function<void(const index&, const value&)>& finish) const {
    const nd_item<2> it;
    const index splits = it.get_group_range(0);
    const index split = it.get_group(0);
    const index task =
        layout_.team < layout_.warps ? (it.get_group(1) * layout_.warps) + own_warp() : it.get_group(1);
    const index first = task * layout_.sums_per_task();
    const index own = layout_.abreast != 0 ? min(first, *sums_ - warp_size) + own_lane()
                                           : min(first + place_in_task(), *sums_ - 1);
    const var<bool> is_wanted = layout_.abreast != 0 ? own >= first : own == first + place_in_task();
    const var<bool> writes = is_wanted & (member() == 0) & (own_lane() < layout_.sums_per_task());

    value total = sum_of_team(layout_.chunk, (split * layout_.team + member()) * *share_, *share_, *length_,
                              carries_elements_,
                              [&](value& so_far, const chunk& next) { add_elements(so_far, next, own); });
    var<bool> is_whole = true;
    if (layout_.can_split()) {
      KJ_IF (splits > 1) {
        KJ_IF (writes) partials_.post(slot(split, own, splits), total);
        is_whole = partials_.arrive(it.get_group(1), splits, true) == splits - 1;
        KJ_IF (is_whole) total = sum_of_splits(own, splits);
      }
    }
    KJ_IF (writes & is_whole) finish(own, sum_.result(total));
  }

 private:
  /// Adds this item's part of a chunk to its total.
  using step = std::function<void(value& total, const chunk&)>;

  [[nodiscard]] var<int> member() const { return layout_.team == 1 ? var<int>{0} : own_warp(); }
  [[nodiscard]] var<int> place_in_task() const { return own_lane() & (layout_.sums_per_task() - 1); }

  [[nodiscard]] chunk_layout chunk_of_splits() const { return {1, 4, layout_.chunk.lanes}; }

  /// Neighbouring lanes read neighbouring slots.
  [[nodiscard]] index slot(const index& split, const index& own, const index& splits) const {
    return layout_.sums_per_task() > 1 ? (split * *sums_) + own : (own * splits) + split;
  }

  void add_elements(value& total, const chunk& next, const index& own) const {
    if (layout_.abreast != 0 && layout_.warps > 1) group_barrier(group<2>{});
    const std::vector<value> found = next.read(all_, own);
    if (sum_.finds_position()) {
      std::vector<int> offsets;
      for (int k = 0; k < next.layout().items(); ++k) offsets.push_back(next.offset_of(k));
      // An item's elements past the end repeat an earlier one, which wins the tie.
      total = sum_.first_best(total, found, next.index_of(0), offsets);
      return;
    }
    std::vector<value> items;
    for (const value& x : found) items.push_back(sum_.from_element(x, 0));
    add_items(total, next, std::move(items));
  }

  [[nodiscard]] value sum_of_splits(const index& own, const index& splits) const {
    const chunk_layout layout = chunk_of_splits();
    const index share =
        (splits + (layout_.team * layout.size()) - 1) / (layout_.team * layout.size()) * layout.size();
    return sum_of_team(
        layout, member() * share, share, splits, carries_splits_, [&](value& total, const chunk& next) {
          std::vector<value> items;
          for (int k = 0; k < next.layout().items(); ++k) {
            const index split = min(next.index_of(k), splits - 1);
            items.push_back(partials_.read(slot(split, own, splits), sum_.identity().types()).found);
          }
          add_items(total, next, std::move(items));
        });
  }

  /// Each warp has `share` elements from `begin`, short of `length`. The team's first warp gets the sum.
  [[nodiscard]] value sum_of_team(const chunk_layout& layout, const index& begin, const index& share,
                                  const index& length, bool carries, const step& add_chunk) const {
    value own = sum_of_warp(layout, begin, min(begin + share, length), carries, add_chunk);
    if (layout_.team == 1) return own;
    const int width = layout_.sums_per_task();
    const local_values offers{own.types(), layout_.team * width};
    KJ_IF (own_lane() < width) offers.store((own_warp() * width) + own_lane(), own);
    group_barrier(group<2>{});
    const auto offer = [&](int warp) { return offers.load((warp * width) + place_in_task()); };
    KJ_IF (own_warp() == 0) {
      // A tree rounds less, and a row takes fewer registers.
      const int tree = sum_.adds_floats() ? layout_.team : 1;
      std::vector<value> offered;
      for (int warp = 0; warp < tree; ++warp) offered.push_back(offer(warp));
      own = sum_.of_all(offered);
      for (int warp = tree; warp < layout_.team; ++warp) own = sum_(own, offer(warp));
    }
    return own;
  }

  [[nodiscard]] value sum_of_warp(const chunk_layout& layout, const index& begin, const index& end,
                                  bool carries, const step& add_chunk) const {
    value total = sum_.identity();
    const auto add_chunks = [&](const index& from, const index& to) {
      if (!has_narrow_tail_ || layout.rows == 1) {
        unroll(1);
        for (const index first : loop(from, to, layout.size())) add_chunk(total, {layout, first, end});
        return;
      }
      const index tail = from + (max(to - from, 0) / layout.size() * layout.size());
      unroll(1);
      for (const index first : loop(from, tail, layout.size())) add_chunk(total, {layout, first});
      unroll(1);
      for (const index first : loop(tail, to, warp_size)) add_chunk(total, {{1, 1}, first, end});
    };
    if (carries) {
      value settled = sum_.identity();
      const int stretch = steps_per_carry_ * layout.size();
      unroll(1);
      for (const index first : loop(begin, end, stretch)) {
        steps_per_carry_ == 1 ? add_chunk(total, {layout, first, end})
                              : add_chunks(first, min(first + stretch, end));
        sum_.carry(settled, total);
      }
      total = sum_(settled, total);
    } else {
      add_chunks(begin, end);
    }
    return sum_.commutes() ? across_lanes(total) : total;
  }

  void add_items(value& total, const chunk& next, std::vector<value> items) const {
    next.blank(items, sum_.identity());
    const auto count = static_cast<int>(items.size());
    // An operator that does not commute must see a whole row before the next.
    const int together = sum_.commutes() ? count : next.layout().run;
    for (int k = 0; k < count; k += together) {
      const value some = sum_.of_all(std::span{items}.subspan(k, together));
      total = sum_(total, sum_.commutes() ? some : across_lanes(some));
    }
  }

  [[nodiscard]] value across_lanes(const value& x) const {
    return sum_.reduce_lanes(x, layout_.sums_per_task());
  }

  const monoid& sum_;
  reduction_layout layout_;
  mailbox partials_;
  elements all_;
  number_argument length_;
  number_argument sums_;
  number_argument share_;
  int steps_per_carry_;  ///< A GPU has arithmetic to spare, and the CPU has registers.
  /// On the CPU, a chunk that is not full costs as much as several that are, so the rest goes row by row.
  bool has_narrow_tail_;
  bool carries_elements_;
  bool carries_splits_;
};

/// The inner part is what is summed. Throws errc::invalid if a sum has no result.
iteration_space arranged(const formula& from, const detail::combiner& op, const along* axis) {
  const sizes shape = shape_of(from);
  const bool is_empty = product(shape) == 0;
  iteration_space arrays{shape, from};
  if (axis != nullptr) {
    std::ranges::fill(arrays.parts, outer);
    arrays.parts[detail::axis_index(axis->axis, arrays.rank())] = inner;
  } else if (const array* model = arrays.largest();
             model != nullptr && op.identity != nullptr && !op.finds_position) {
    arrays.follow(*model);
  }
  arrays.merge();
  if (is_empty && arrays.count(outer) != 0 && (op.identity == nullptr || op.finds_position)) {
    throw error{errc::invalid,
                "the shape " + describe(shape) +
                    " has nothing to reduce, and only a built-in operator has a result for that"};
  }
  return arrays;
}

template <class Finish>
void launch_reduction(launcher& call, const iteration_space& arrays, const formula& from, detail::combiner op,
                      const Finish& finish) {
  const bool is_empty = arrays.count(inner) == 0;
  call.specialize(is_empty);
  if (is_empty) op.identity = op.of_nothing;
  const monoid sum{op};
  const reduction_plan plan = plan_reduction(arrays, sum, call.lane_items());
  const reduction kernel{call, arrays, from, sum, plan};
  call.promise_single_pass();
  call.launch_groups(2, {divide_up(plan.tasks, plan.layout.warps / plan.layout.team), plan.splits, 1},
                     plan.layout.warps, [&] { kernel.trace(finish); }, {.any_group_order = true});
}

}  // namespace

void reduce(queue& q, const operand& to, const formula& from, const detail::combiner& op, const along* axis) {
  iteration_space arrays = arranged(from, op, axis);
  if (to.size != arrays.count(outer)) {
    throw error{errc::invalid, "reducing the shape " + describe(shape_of(from)) + " gives " +
                                   std::to_string(arrays.count(outer)) +
                                   " elements, but the destination has the shape " + describe(shape_of(to))};
  }
  if (to.size == 0) return;
  if (op.type->is_long) return reduce_in_passes(q, to, from, op, axis);
  protect_sources(q, arrays, to);
  launcher call{q, "reduce", from, &op};
  const memory_argument results = call.pass_memory(to);
  call.promise_only_to_replace();
  launch_reduction(call, arrays, from, op, [&](const index& n, const value& x) { (*results).store(n, x); });
}

void reduce(queue& q, const assignment& epilogue, const formula& from, const detail::combiner& op,
            const along* axis) {
  iteration_space arrays = arranged(from, op, axis);
  iteration_space results{epilogue.shape, epilogue.from, epilogue.to};
  results.merge();
  check_destinations(results);
  protect_sources(q, results);
  for (const operand& to : epilogue.to) protect_sources(q, arrays, to);
  launcher call{q, "reduce", from, &op};
  call.include(epilogue.from);
  call.allow_assertions();
  const elements all{call, results, epilogue.from};
  launch_reduction(call, arrays, from, op,
                   [&](const index& n, const value& x) { all.store({n}, {all.at({n}, x)}); });
}

}  // namespace kerjit::algorithms

std::size_t kerjit::detail::reduced_extents(const formula& from, along axis, std::int64_t* extents) {
  algorithms::sizes shape = algorithms::shape_of(from);
  shape[axis_index(axis.axis, shape.size())] = 1;
  std::ranges::copy(shape, extents);
  return static_cast<std::size_t>(algorithms::product(shape));
}
