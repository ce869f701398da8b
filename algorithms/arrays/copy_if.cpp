// copy_if, in one pass: each warp packs what it keeps into work-group memory, then learns where that goes.
#include <kerjit/algorithms/combiner.hpp>
#include <kerjit/dsl/group_algorithms.hpp>

#include <algorithm>
#include <array>

#include "algorithms/arrays/algorithms.hpp"
#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/chunk.hpp"
#include "algorithms/machinery/elements.hpp"
#include "algorithms/machinery/look_back.hpp"

namespace kerjit::algorithms {
namespace {

constexpr plus addition;

constexpr int run_lanes = 8;

/// For each set of keepers among a run's lanes, those lanes in order, and then -1.
constexpr auto keepers_in_order = [] {
  std::array<std::int8_t, (run_lanes << run_lanes)> table{};
  table.fill(-1);
  for (int keepers = 0; keepers < 1 << run_lanes; ++keepers) {
    for (int lane = 0, next = keepers * run_lanes; lane < run_lanes; ++lane) {
      if ((keepers >> lane & 1) != 0) table[next++] = static_cast<std::int8_t>(lane);
    }
  }
  return table;
}();

/// Each run's keepers move to its first lanes, and are stored together. On the CPU a scatter takes far
/// longer.
void pack_in_runs(const value& x, const var<std::uint32_t>& keepers, const typed_memory& packed,
                  const var<int>& start) {
  const var<int> run = own_lane() & -run_lanes;
  const var<int> place = own_lane() & (run_lanes - 1);
  const auto own_keepers = cast<int>((keepers >> run) & ((1U << run_lanes) - 1));
  const var<int> source = constant_table(keepers_in_order)[(own_keepers * run_lanes) + place];
  const value moved = pinned(shuffled(x, run + source));
  KJ_IF (source >= 0) packed.store(start + popcount(keepers & ((1U << run) - 1)) + place, moved);
}

class selection {
 public:
  selection(launcher& call, const operand& to, const operand& count, const iteration_space& arrays,
            const formula& from)
      : counter_{arrays.count(inner) > INT32_MAX ? detail::combiner_of<std::int64_t>(addition)
                                                 : detail::combiner_of<std::int32_t>(addition)},
        sum_{counter_},
        layout_{chunk_layout::fitting(1, std::max<std::int64_t>(arrays.read_bytes(), to.type->size_bytes),
                                      call.lane_items() ? 16 : 128)},
        lane_items_{call.lane_items()},
        // Fewer for elements so large that one for each item would not fit in work-group memory.
        warps_{lane_items_ ? 1 : std::clamp(1024 / static_cast<int>(to.type->size_bytes), 1, 8)},
        share_{lane_items_ ? static_cast<int>(stretch_for_lanes(layout_, to.type->size_bytes))
                           : layout_.size()},
        groups_{divide_up(arrays.count(inner), std::int64_t{warps_} * share_)},
        to_{call.pass_memory(to)},
        count_{call.pass_memory(count)},
        chain_{call, sum_, groups_, warps_},
        all_{call, arrays, from},
        length_{call.pass_number(arrays.count(inner))},
        room_{call.pass_number(to.size)} {
    call.specialize(layout_);
    call.specialize(counter_.type->size_bytes);
  }

  void launch(launcher& call) const {
    call.launch_groups(1, {groups_, 1, 1}, warps_, [&] { trace(); });
  }

 private:
  void trace() const {
    all_.read_numbers();
    const index place = chain_.take_place();
    const typed_memory packed = typed_memory::local(packed_type(), warps_ * share_);
    const var<int> own_start = own_warp() * share_;
    const index begin = (place * warps_ * share_) + own_start;
    var<int> next = own_start;
    if (lane_items_) {
      unroll(1);
      for (const index first : loop(begin, min(begin + share_, *length_), layout_.size()))
        pack({layout_, first, *length_}, packed, next);
    } else {
      pack({layout_, begin, *length_}, packed, next);
    }
    const var<int> kept = next - own_start;

    value total = sum_.identity();
    total = value{kept};
    const auto before = chain_.prefix(place, total).last<std::int64_t>();
    const nd_item<1> it;
    KJ_IF ((place == it.get_group_range(0) - 1) & (it.get_local_id(0) == it.get_local_range(0) - 1))
      (*count_).store(0, value{before + kept});

    const auto fitting = cast<int>(clamp(*room_ - before, 0, kept));
    const int rows_at_once = to_.type->is_long ? 1 : 4;
    unroll(1);
    for (const auto first : loop(0, fitting, rows_at_once * warp_size)) {
      for (int row = 0; row < rows_at_once; ++row) {
        const var<int> k = first + own_lane() + (row * warp_size);
        KJ_IF (k < fitting) (*to_).store(before + k, unpacked(packed.load(own_start + k)));
      }
    }
  }

  /// A long element is packed as its position, and read again.
  [[nodiscard]] const element_type& packed_type() const {
    return to_.type->is_long ? detail::element_type_of<std::int64_t> : *to_.type;
  }
  [[nodiscard]] value unpacked(const value& x) const {
    if (!to_.type->is_long) return x;
    return all_.at({x.last<std::int64_t>()}).without_last();
  }

  /// Moves `next` past the elements that the warp keeps.
  void pack(const chunk& own, const typed_memory& packed, var<int>& next) const {
    const std::vector<value> items = own.read(all_);
    const var<std::uint32_t> lower_lanes = (1U << own_lane()) - 1;
    for (int k = 0; k < layout_.items(); ++k) {
      const var<bool> keeps = items[k].last<bool>() & own.has(k);
      const auto keepers = cast<std::uint32_t>(group_ballot(sub_group{}, keeps));
      const value kept = to_.type->is_long ? value{own.index_of(k)} : items[k].without_last();
      if (lane_items_) {
        pack_in_runs(kept, keepers, packed, next);
      } else {
        KJ_IF (keeps) packed.store(next + popcount(keepers & lower_lanes), kept);
      }
      next += popcount(keepers);
    }
  }

  detail::combiner counter_;
  monoid sum_;
  chunk_layout layout_;
  bool lane_items_;
  int warps_;
  int share_;  ///< A warp's elements.
  std::int64_t groups_;
  memory_argument to_;
  memory_argument count_;
  look_back chain_;
  elements all_;
  number_argument length_;
  number_argument room_;
};

}  // namespace

void copy_if(queue& q, const operand& to, const view<std::int64_t>& count, const formula& from) {
  const sizes shape = shape_of(from);
  if (product(shape) == 0) return q.fill(count, 0);
  iteration_space arrays{shape, from};
  arrays.merge();
  protect_sources(q, arrays, to);
  launcher call{q, "copy_if", from};
  selection{call, to, detail::operand_of(count), arrays, from}.launch(call);
}

}  // namespace kerjit::algorithms
