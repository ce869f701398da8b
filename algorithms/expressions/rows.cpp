#include "algorithms/expressions/rows.hpp"

#include <kerjit/dsl/group_algorithms.hpp>
#include <kerjit/dsl/math.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/elements.hpp"
#include "algorithms/machinery/joint_formula.hpp"

#include "algorithms/machinery/monoid.hpp"

namespace kerjit::algorithms {
namespace {

constexpr std::uint32_t largest_element_bytes = 16;
constexpr int largest_group = 1024;
constexpr int largest_cluster = 8;

/// What is compiled in. A row's items take runs of it in turn.
struct row_layout {
  int run;
  int runs;       ///< Of each item.
  int items;      ///< Of each row.
  int group;      ///< Items in a work-group.
  int cluster;    ///< Work-groups in a cluster.
  int is_ragged;  ///< As a truth value: some items lack their last run.
};

/// Items take 8 elements each, or up to 32 where that keeps the row within a warp, within 512 items or within
/// a work-group. Only a row that outgrows the largest work-group takes a cluster, of half-sized groups if
/// those suffice.
std::optional<row_layout> lay_out(const queue& q, const iteration_space& arrays) {
  const std::int64_t length = arrays.count(inner);
  std::int64_t widest = 4;
  for (const array& each : arrays.arrays) widest = std::max(widest, each.element_bytes());
  const array* const model = arrays.largest();
  if (length < 2 || length > 1 << 20 || widest > largest_element_bytes) return std::nullopt;
  if (model != nullptr && model->is_direct() && std::abs(model->strides.back()) > 1 && arrays.rank() > 1 &&
      std::abs(model->strides.end()[-2]) == 1)
    return std::nullopt;

  const bool lane_items = has_lane_items(q);
  int run = lane_items ? 1 : longest_run(arrays);
  while (length % run != 0) run /= 2;
  const auto parts_of = [&](std::int64_t size) {
    return static_cast<int>(std::bit_ceil<std::uint64_t>(divide_up(length, size)));
  };

  const int most_elements =
      model != nullptr && model->element_bytes() > 4 ? 128 / static_cast<int>(model->element_bytes()) : 32;
  const int fewest_items = std::min(parts_of(run), lane_items ? warp_size : 8);
  const int wanted =
      std::max(std::clamp(parts_of(lane_items ? 16 : 8), fewest_items, length <= 512 ? warp_size : 512),
               parts_of(most_elements));
  const int cluster =
      wanted <= largest_group
          ? 1
          : std::max(std::min(2 * wanted / largest_group, largest_cluster), wanted / largest_group);
  if (cluster > (!lane_items && q.get_device().supports(feature::clusters) ? largest_cluster : 1))
    return std::nullopt;
  const int runs = static_cast<int>(divide_up(length, wanted * run));
  return row_layout{run,     runs,
                    wanted,  wanted <= warp_size ? (lane_items ? warp_size : 128) : wanted / cluster,
                    cluster, static_cast<int>(length != std::int64_t{wanted} * run * runs)};
}

/// Each stage has its own copy of a part that they share. Once that has the same numbers in all, it is
/// computed once.
void share_numbers(iteration_space& arrays, const joint_formula& stages, std::size_t count) {
  const auto given = [&](std::size_t n) -> const operand& { return arrays.arrays[arrays.inputs[n]].given; };
  for (std::size_t stage = 1; stage < count; ++stage) {
    for (std::size_t n = stages.start_of(stage); n < stages.start_of(stage + 1); ++n) {
      for (std::size_t earlier = 0; given(n).kind == operand_kind::number && earlier < stages.start_of(stage);
           ++earlier) {
        const operand& other = given(earlier);
        if (other.kind != operand_kind::number || other.type != given(n).type ||
            std::memcmp(other.data, given(n).data, other.type->size_bytes) != 0)
          continue;
        arrays.inputs[n] = arrays.inputs[earlier];
        break;
      }
    }
  }
}

class row_kernel {
 public:
  row_kernel(launcher& call, const iteration_space& arrays, const joint_formula& stages,
             std::span<const row_reduction> reductions, const row_layout& layout, bool keeps_columns)
      : space_{arrays},
        stages_{stages},
        whole_{stages.whole()},
        reductions_{reductions},
        layout_{layout},
        keeps_columns_{keeps_columns},
        all_{call, arrays, whole_, layout.run},
        length_{call.pass_as<int>(static_cast<int>(arrays.count(inner)))},
        rows_{call.pass_number(arrays.count(outer))} {
    call.specialize(layout);
    call.specialize(keeps_columns);

    for (const row_reduction& each : reductions) {
      call.specialize(static_cast<std::uint8_t>(array_of(each)));
      call.specialize_on(*each.made->type);
    }
  }

  /// Whether the reductions together read just one array that varies along the rows.
  [[nodiscard]] bool holds_one_array() const {
    const std::span<const std::uint8_t> read{space_.inputs.data(), stages_.start_of(reductions_.size())};
    return std::ranges::all_of(read, [&](std::uint8_t n) { return !varies(n) || n == read_model(); });
  }

  void trace() const {
    const index id = nd_item<1>{}.get_global_id(0);
    const index wanted = id / layout_.items;
    row own{min(wanted, *rows_ - 1), cast<int>(id & (layout_.items - 1)),
            std::vector<std::vector<value>>(space_.arrays.size())};
    all_.read_numbers();
    // An item past the end reads an element that another one is about to update.
    bool is_in_place = false;
    for (std::size_t n = 0; n < space_.arrays.size(); ++n) {
      if (!space_.arrays[n].is_read || !space_.arrays[n].is_written) continue;
      load(own, n);
      is_in_place = true;
    }
    for (std::size_t stage = 0; stage < reductions_.size(); ++stage) {
      for (const std::uint8_t n : inputs_of(stage)) load(own, n);
      if (stage == 0 && layout_.cluster > 1) fetch_ahead(own);
      own.held[array_of(reductions_[stage])] = {reduce(own, stage)};
    }
    if (is_in_place && layout_.items <= warp_size) group_barrier(group<1>{});
    KJ_IF (wanted < *rows_) write(own);
  }

 private:
  struct row {
    index number;
    var<int> item;
    /// For each array, nothing yet; one value for the whole row; or this item's elements.
    std::vector<std::vector<value>> held;
  };

  [[nodiscard]] std::size_t array_of(const row_reduction& reduction) const {
    return std::ranges::find_if(
               space_.arrays,
               [&](const array& each) { return each.is_derived() && each.given.data == reduction.made; }) -
           space_.arrays.begin();
  }

  [[nodiscard]] std::span<const std::uint8_t> inputs_of(std::size_t stage) const {
    return {space_.inputs.data() + stages_.start_of(stage), whole_.parts.first[stage].operands.size};
  }

  [[nodiscard]] var<int> start_of(const row& own, int k) const {
    return (own.item + (k * layout_.items)) * layout_.run;
  }
  [[nodiscard]] var<bool> has(const row& own, int k) const {
    return layout_.is_ragged != 0 && k + 1 == layout_.runs ? start_of(own, k) < *length_ : var<bool>{true};
  }

  /// A run past the end repeats the first.
  [[nodiscard]] std::vector<value> run_of(const row& own, std::size_t n, int k) const {
    std::vector<value> run;
    const index start = select(has(own, k), value{start_of(own, k)}, value{var<int>{0}}).last<std::int64_t>();
    for (const value& each : all_.load_run(n, {start, 0, own.number}, layout_.run))
      run.push_back(pinned(each));
    return run;
  }

  [[nodiscard]] bool varies(std::size_t n) const {
    return elements::is_loaded(space_.arrays[n]) && space_.arrays[n].strides.back() != 0;
  }

  void load(row& own, std::size_t n) const {
    std::vector<value>& held = own.held[n];
    if (!held.empty() || space_.arrays[n].is_derived()) return;
    if (!varies(n))
      return held.push_back(elements::is_loaded(space_.arrays[n]) ? pinned(all_.load(n, {0, 0, own.number}))
                                                                  : all_.number(n));
    for (int k = 0; k < layout_.runs; ++k) std::ranges::move(run_of(own, n, k), std::back_inserter(held));
  }

  /// Memory would stand idle while the cluster meets, so it fetches a row that is about 8 MiB ahead.
  void fetch_ahead(const row& own) const {
    const array& source = space_.arrays[read_model()];
    if (!source.is_memory()) return;
    const auto line = static_cast<int>(128 / source.element_bytes());
    const index later =
        own.number + ((8 << 20) / (source.element_bytes() * layout_.items * layout_.run * layout_.runs)) + 1;
    KJ_IF ((own.item * line < *length_) & (later < *rows_))
      all_.prefetch(read_model(), {own.item * line, 0, later});
  }

  [[nodiscard]] std::size_t read_model() const {
    const std::span<const std::uint8_t> inputs = inputs_of(0);
    const auto found = std::ranges::find_if(inputs, [&](std::uint8_t n) { return varies(n); });
    return found != inputs.end() ? *found : inputs.front();
  }

  /// The results of a stage's formula for the first `count` elements of the item's kth run.
  [[nodiscard]] std::vector<value> evaluate(const row& own, std::size_t stage, int k, int count) const {
    std::vector<std::vector<value>> of_array(count);
    const std::span<const std::uint8_t> inputs = inputs_of(stage);
    for (std::size_t n = 0; n < own.held.size(); ++n) {
      const std::vector<value>& held = own.held[n];
      const bool is_used = std::ranges::find(inputs, n) != inputs.end();
      const std::vector<value> late = is_used && held.empty() ? run_of(own, n, k) : std::vector<value>{};
      for (int j = 0; j < count; ++j)
        of_array[j].push_back(!is_used       ? value{}
                              : held.empty() ? late[j]
                                             : held[varies(n) ? (k * layout_.run) + j : 0]);
    }
    std::vector<value> results;
    for (const std::vector<value>& each : of_array)
      results.push_back(evaluated(whole_.parts.first[stage], inputs.data(), each));
    return results;
  }

  [[nodiscard]] value reduce(const row& own, std::size_t stage) const {
    const monoid sum{reductions_[stage].made->op};
    std::vector<value> items;
    for (int k = 0; k < layout_.runs; ++k) {
      for (const value& each : evaluate(own, stage, k, layout_.run))
        items.push_back(select(has(own, k), each, sum.identity()));
    }
    value total = sum.reduce_lanes(sum.of_all(items), 1, std::min(layout_.items, warp_size));
    if (layout_.items <= warp_size) return total;
    const int warps = layout_.group / warp_size;
    const local_values offers{total.types(), warps + 1};
    KJ_IF (own_lane() == 0) offers.store(own_warp(), total);
    group_barrier(group<1>{});
    total = sum.reduce_lanes(offers.load(own_lane() & (warps - 1)), 1, warps);
    if (layout_.cluster == 1) return total;
    const auto cluster = nd_item<1>{}.get_cluster_group();
    KJ_IF (group<1>{}.leader()) offers.store(warps, total);
    group_barrier(cluster);
    total =
        sum.reduce_lanes(offers.load_of_peer(warps, own_lane() & (layout_.cluster - 1)), 1, layout_.cluster);
    // No group may end while another has yet to read its memory.
    if (stage + 1 == reductions_.size()) group_barrier(cluster);
    return total;
  }

  void write(row& own) const {
    const std::size_t last = reductions_.size();
    for (const std::uint8_t n : inputs_of(last)) {
      if (!varies(n)) load(own, n);
    }
    if (!keeps_columns_) {
      KJ_IF (own.item == 0) all_.store({0, 0, own.number}, evaluate(own, last, 0, 1));
      return;
    }
    for (int k = 0; k < layout_.runs; ++k) {
      KJ_IF (has(own, k)) all_.store({start_of(own, k), 0, own.number}, evaluate(own, last, k, layout_.run));
    }
  }

  const iteration_space& space_;
  const joint_formula& stages_;
  formula whole_;
  std::span<const row_reduction> reductions_;
  row_layout layout_;
  bool keeps_columns_;
  elements all_;
  typed_argument<int> length_;
  number_argument rows_;
};

}  // namespace

bool reduces_rows(const detail::derivation& made) {
  const std::size_t rank = shape_of(made.first).size();
  return made.what == detail::derivation::kind::reduction &&
         (made.has_axis ? made.axis + 1 == rank : rank == 1) && made.op.identity != nullptr &&
         made.op.type->size_bytes <= largest_element_bytes;
}

bool assign_rows(queue& q, const assignment& job, std::span<const row_reduction> reductions) {
  boost::container::small_vector<formula, 4> parts;
  for (const row_reduction& each : reductions) parts.push_back(each.from);
  parts.push_back(job.from);
  std::size_t operands = job.to.size;
  for (const formula& each : parts) operands += each.operands.size;
  if (operands > detail::max_operands) return false;
  const joint_formula stages{{parts.data(), parts.size()}};
  const formula whole = stages.whole();

  sizes shape = job.shape.empty() ? sizes{1} : job.shape;
  const bool keeps_columns = shape.back() != 1;
  shape.back() = shape_of(parts.front()).back();
  iteration_space arrays = lines_along(shape.size() - 1, shape, whole, job.to);
  const std::optional<row_layout> layout = lay_out(q, arrays);
  if (!layout) return false;
  check_destinations(iteration_space{job.shape, {}, job.to});
  protect_sources(q, arrays);
  share_numbers(arrays, stages, parts.size());

  launcher call{q, "assign_rows", job.from};
  call.allow_assertions();
  for (const row_reduction& each : reductions) call.include(each.from, &each.made->op);
  const row_kernel kernel{call, arrays, stages, reductions, *layout, keeps_columns};
  call.promise_single_pass();
  launch_options options;
  // One group then loads while the other reduces.
  if (2 * layout->group == largest_group && kernel.holds_one_array()) call.keep_resident(2);
  if (layout->cluster > 1) cluster_size{layout->cluster}.apply(options);
  call.launch_groups(
      1, {divide_up(arrays.count(outer) * layout->items, layout->group), 1, 1}, layout->group / warp_size,
      [&] { kernel.trace(); }, options);
  return true;
}

}  // namespace kerjit::algorithms
