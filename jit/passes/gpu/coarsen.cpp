#include "jit/passes/gpu/coarsen.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/gpu/item_steps.hpp"
#include "jit/analysis/intervals.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "jit/variants/item_layout.hpp"
#include "jit/variants/variant_choices.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

using enum ir::type;

class coarsener {
 public:
  coarsener(const ir::function& f, const thread_items& items)
      : f_{f}, shared_{items}, regions_{f}, steps_{find_item_steps(f, items.count)}, out_{f} {}

  ir::function run(item_order order) && {
    for (std::uint32_t axis = 0; axis < f_.metadata.rank; ++axis) {
      size_[axis] = out_.cast(i32, out_.emit(opcode::global_size, i64, {}, axis));
      thread_[axis] = out_.cast(i32, out_.emit(opcode::global_id, i64, {}, axis));
    }
    if (shared_.layout == coarsening::planes) unstack_bands();
    value has_any = out_.number(boolean, 1);
    value has_all = has_any;
    const auto require = [&](value& all, value test) { all = out_.apply(opcode::bit_and, all, test); };
    for (std::uint32_t axis = 0; axis < f_.metadata.rank; ++axis) {
      first_[axis] = first_item(axis);
      const bool may_start_early = axis == 0 && !walks(shared_.layout);
      require(may_start_early ? has_all : has_any, is_below(first_[axis], size_[axis]));
      if (shared_.count[axis] > 1)
        require(has_all, is_below(id_of(axis, shared_.count[axis] - 1), size_[axis]));
    }
    out_.open_if(has_any);
    if (order == item_order::one_by_one) {
      one_by_one();
    } else {
      const value done = out_.emit(opcode::block);
      lockstep_ = out_.emit(opcode::block);
      out_.open_if(has_all);
      list_items();
      together(0, f_.size());
      out_.leave(done);
      out_.close();
      out_.close();
      if (order == item_order::together) one_by_one();
      out_.close();
    }
    out_.close();
    return std::move(out_.result);
  }

 private:
  struct item {
    std::array<value, 3> id;
    std::array<std::uint32_t, 3> place;  ///< How far it is from the first item, if they go together.
    std::vector<value> became;
  };

  /// A launch may cut its planes into bands of rows, and stack those along axis 2: see `threads_needed`.
  void unstack_bands() {
    const value depth =
        out_.apply_number(opcode::shift_right, out_.apply_number(opcode::add, size_[2], shared_.count[2] - 1),
                          std::countr_zero(shared_.count[2]));
    const value row = out_.variable(thread_[1]);
    const value plane = out_.variable(thread_[2]);
    out_.open_if(out_.apply(opcode::less_equal, depth, thread_[2]));
    const value band = out_.cast(i32, out_.apply_as(u32, opcode::divide, thread_[2], depth));
    const value group_height = out_.emit(opcode::local_size, i32, {}, 1);
    const value height = out_.apply(opcode::multiply,
                                    out_.cast(i32, out_.emit(opcode::group_count, i64, {}, 1)), group_height);
    out_.write(row, out_.apply(opcode::add, thread_[1], out_.apply(opcode::multiply, band, height)));
    out_.write(plane, out_.apply(opcode::subtract, thread_[2], out_.apply(opcode::multiply, band, depth)));
    out_.close();
    thread_ = {thread_[0], out_.read(row), out_.read(plane)};
  }

  /// Each `item_distance` neighbouring threads share a stretch of items.
  value first_item(std::uint32_t axis) {
    const value id = thread_[axis];
    if (walks(shared_.layout) && axis == 0 && shared_.count[0] == 1) {
      const value offset = out_.cast(i32, out_.emit(opcode::global_offset, i64));
      return out_.apply(opcode::subtract, id,
                        out_.apply_number(opcode::bit_and, offset, row_start_items - 1));
    }
    if (walks(shared_.layout) || axis > 0)
      return out_.apply_number(opcode::multiply, id, shared_.count[axis]);
    const value thread = out_.cast(u32, id);
    const value place = out_.apply_number(opcode::bit_and, thread, item_distance(shared_.layout) - 1);
    const value stretch =
        out_.apply_number(opcode::multiply, out_.apply(opcode::subtract, thread, place), shared_.count[0]);
    const value first = out_.cast(i32, out_.apply(opcode::add, stretch, place));
    if (shared_.layout != coarsening::packed) return first;
    return out_.apply(opcode::subtract, first,
                      out_.cast(i32, out_.argument(u16, offsetof(ir::launch_values, skew))));
  }

  value id_of(std::uint32_t axis, std::uint32_t place) {
    return out_.apply_number(opcode::add, first_[axis], place * item_distance(shared_.layout));
  }

  /// Also false for a negative id.
  value is_below(value id, value size) { return out_.apply_as(u32, opcode::less, id, size); }

  [[nodiscard]] std::uint32_t item_count() const {
    return shared_.count[0] * shared_.count[1] * shared_.count[2];
  }

  void list_items() {
    for (std::uint32_t n = 0; n < item_count(); ++n) {
      item next{first_, {}, out_.became};
      for (std::uint32_t axis = 0, rest = n; axis < f_.metadata.rank; rest /= shared_.count[axis++]) {
        next.place[axis] = rest % shared_.count[axis];
        next.id[axis] = id_of(axis, next.place[axis]);
      }
      items_.push_back(std::move(next));
    }
  }

  void one_by_one() {
    const value counter = out_.variable(out_.number(i32, 0));
    const value loop = out_.emit(opcode::loop, none, {out_.number(i32, 1)});
    const value n = out_.read(counter);
    out_.open_if(out_.apply_number(opcode::equal, n, item_count()));
    out_.leave(loop);
    out_.close();
    item current{first_, {}, out_.became};
    value is_inside = out_.number(boolean, 1);
    for (std::uint32_t axis = 0, faster = 1; axis < f_.metadata.rank; faster *= shared_.count[axis++]) {
      if (shared_.count[axis] == 1) continue;
      value place = out_.apply_number(opcode::shift_right, n, std::countr_zero(faster));
      if (faster * shared_.count[axis] < item_count())
        place = out_.apply_number(opcode::bit_and, place, shared_.count[axis] - 1);
      current.id[axis] =
          out_.apply(opcode::add, first_[axis],
                     out_.apply_number(opcode::multiply, place, item_distance(shared_.layout)));
      is_inside = out_.apply(opcode::bit_and, is_inside, is_below(current.id[axis], size_[axis]));
    }
    out_.open_if(is_inside);
    alone(current, 0, f_.size());
    out_.close();
    out_.write(counter, out_.apply_number(opcode::add, n, 1));
    out_.close();
  }

  void alone(item& one, value begin, value end) {
    std::swap(out_.became, one.became);
    for (value v = begin; v < end; ++v) {
      out_.location = f_[v].location;
      const bool is_id = f_[v].op == opcode::global_id && f_[v].immediate < f_.metadata.rank;
      out_.became[v] = is_id ? out_.cast(i64, one.id[f_[v].immediate]) : out_.copy(v);
      has_stored_ |= ir::describe(f_[v].op).effect == ir::effect::write;
    }
    std::swap(out_.became, one.became);
  }

  void together(value begin, value end) {
    for (value v = begin; v < end; ++v) {
      if (f_[v].op == opcode::if_) {
        branch(v);
      } else if (std::ranges::count(shared_.streams, stream_of(f_, v),
                                    [](std::uint32_t p) { return static_cast<std::int32_t>(p); }) != 0) {
        stream_addresses(v);
      } else if (walks(shared_.layout) && steps_[v].follows_axis) {
        step_from_first(v);
      } else {
        for (item& each : items_) alone(each, v, (f_[v].op == opcode::block ? regions_.end[v] : v) + 1);
      }
      if (ir::opens_region(f_[v].op)) v = regions_.end[v];
    }
  }

  void stream_addresses(value v) {
    const std::uint64_t stride = f_[v].immediate;
    alone(items_.front(), v, v + 1);
    const value first =
        out_.emit(opcode::assume_aligned, pointer, {items_.front().became[v]}, stride * items_.size());
    for (std::size_t k = 0; k < items_.size(); ++k)
      items_[k].became[v] = out_.offset_bytes(first, static_cast<std::int64_t>(k * stride));
  }

  /// With the constant outermost, one item's `y + 1` is seen to be the next one's `y`.
  void step_from_first(value v) {
    if (f_[v].op != opcode::add && f_[v].op != opcode::subtract) {
      for (item& each : items_) alone(each, v, v + 1);
      return;
    }
    item& first = items_.front();
    alone(first, v, v + 1);
    value start = first.became[v];
    std::int64_t constant = 0;
    if (*steps_[v].follows_axis != 0 && !f_.integer(f_.operand(v, 1)) && !is_offset_id(f_, v)) {
      // As in `y + 1 + height`. In another order the sum might overflow, so it wraps. Along a row,
      // that would hide which accesses are neighbours.
      value left = f_.operand(v, 0);
      if (f_[left].op == opcode::add && f_.integer(f_.operand(left, 1))) {
        constant = *f_.integer(f_.operand(left, 1));
        left = f_.operand(left, 0);
      }
      const ir::type wrapping = ir::unsigned_of_size(ir::size_of(f_[v].type));
      start = out_.apply_as(wrapping, f_[v].op, first.became[left], first.became[f_.operand(v, 1)]);
    }
    for (item& each : items_) {
      const value stepped = out_.apply_number(opcode::add, start, each.place[*steps_[v].follows_axis]);
      each.became[v] = out_.cast(f_[v].type, out_.apply_number(opcode::add, stepped, constant));
    }
  }

  /// The items stay together if they all take one arm.
  void branch(value v) {
    const value end = regions_.end[v];
    const value test = f_.operand(v, 0);
    const bool is_walking = walks(shared_.layout);
    // Neighbouring threads would often disagree on whether their items agree, and so run every version.
    if (is_walking && steps_[test].depends_on_data) {
      for (item& each : items_) alone(each, v, end + 1);
      return;
    }
    value all = items_.front().became[test];
    value any = all;
    for (const item& each : items_) {
      all = out_.apply(opcode::bit_and, all, each.became[test]);
      any = out_.apply(opcode::bit_or, any, each.became[test]);
    }
    const bool had_stored = has_stored_;
    const bool reports_a_fault = f_[end - 1].op == opcode::return_;
    out_.open_if(reports_a_fault ? out_.number(boolean, 0) : all);
    together(v + 1, regions_.end_of_arm(v));
    const bool first_arm_stores = std::exchange(has_stored_, had_stored);
    out_.emit(opcode::else_);
    out_.open_if(any);
    if (is_walking && !had_stored) {
      out_.leave(lockstep_);  // Nothing has happened yet, so the items can start again, one by one.
    } else {
      for (item& each : items_) alone(each, v, end + 1);
    }
    if (regions_.else_of[v] != ir::no_value) {
      out_.emit(opcode::else_);
      together(regions_.else_of[v] + 1, end);
    }
    has_stored_ |= first_arm_stores;
    out_.close();
    out_.close();
  }

  const ir::function& f_;
  const thread_items& shared_;
  ir::region_map regions_;
  std::vector<item_step> steps_;
  ir::rewriter out_;
  std::array<value, 3> thread_{};
  std::array<value, 3> first_{};
  std::array<value, 3> size_{};
  std::vector<item> items_;
  value lockstep_ = ir::no_value;
  bool has_stored_ = false;
};

}  // namespace

ir::function share_thread(const ir::function& f, const thread_items& items, item_order order) {
  return coarsener{f, items}.run(order);
}

ir::function coarsen(const ir::function& f, const variant_choices& choices, coarsening layout,
                     bool interleave) {
  thread_items items{layout, {choices.items_per_thread, 1, 1}};
  if (layout == coarsening::packed) items.streams = choices.streams;
  return share_thread(f, items, interleave ? item_order::together : item_order::one_by_one);
}

}  // namespace kerjit::jit::passes
