#include <algorithm>
#include <cstddef>

#include "dsl/ir/builder.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "jit/passes/portable/range_test.hpp"
#include "jit/variants/item_layout.hpp"
#include "jit/variants/variant_choices.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

using enum ir::type;

class coarsener {
 public:
  coarsener(const ir::function& f, const variant_choices& choices, coarsening layout)
      : f_{f}, choices_{choices}, layout_{layout}, regions_{f}, out_{f} {}

  ir::function run(bool interleave) && {
    const std::int64_t count = choices_.items_per_thread;
    const value size = out_.cast(i32, out_.emit(opcode::global_size, i64));
    const value step = out_.number(i32, item_distance(layout_));
    const value first = first_item(step);
    for (std::int64_t k = 0; k < count; ++k)
      items_.push_back(
          {out_.apply(opcode::add, first, out_.apply_number(opcode::multiply, step, k)), out_.became});

    out_.open_if(is_in_range(out_, 1, true));
    if (interleave) {
      out_.open_if(out_.apply(opcode::bit_and, is_below(first, size), is_below(items_.back().id, size)));
      together(0, f_.size());
      out_.emit(opcode::else_);
    }
    one_by_one(first, step, size);
    if (interleave) out_.close();
    out_.close();
    return std::move(out_.result);
  }

 private:
  struct item {
    value id;
    std::vector<value> became;
  };

  /// Each `step` neighbouring threads share a stretch of items.
  value first_item(value step) {
    const value thread = out_.cast(u32, out_.emit(opcode::global_id, i64));
    const value place =
        out_.apply(opcode::bit_and, thread, out_.cast(u32, out_.apply_number(opcode::subtract, step, 1)));
    const value stretch = out_.apply_number(opcode::multiply, out_.apply(opcode::subtract, thread, place),
                                            choices_.items_per_thread);
    const value first = out_.cast(i32, out_.apply(opcode::add, stretch, place));
    if (layout_ != coarsening::packed) return first;
    return out_.apply(opcode::subtract, first,
                      out_.cast(i32, out_.argument(u16, offsetof(ir::launch_values, skew))));
  }

  /// Also false for a negative id.
  value is_below(value id, value size) {
    return out_.apply(opcode::less, out_.cast(u32, id), out_.cast(u32, size));
  }

  /// The threads at the ends of the range, which have only some of their items.
  void one_by_one(value first, value step, value size) {
    const value counter = out_.variable(out_.number(i32, 0));
    const value loop = out_.emit(opcode::loop, none, {out_.number(i32, 1)});
    const value k = out_.read(counter);
    out_.open_if(out_.apply_number(opcode::equal, k, choices_.items_per_thread));
    out_.leave(loop);
    out_.close();
    item current{out_.apply(opcode::add, first, out_.apply(opcode::multiply, k, step)), out_.became};
    out_.open_if(is_below(current.id, size));
    alone(current, 0, f_.size());
    out_.close();
    out_.write(counter, out_.apply_number(opcode::add, k, 1));
    out_.close();
  }

  void alone(item& one, value begin, value end) {
    std::swap(out_.became, one.became);
    for (value v = begin; v < end; ++v) {
      const bool is_id = f_[v].op == opcode::global_id && f_[v].immediate == 0;
      out_.became[v] = is_id ? out_.cast(i64, one.id) : out_.copy(v);
    }
    std::swap(out_.became, one.became);
  }

  void together(value begin, value end) {
    for (value v = begin; v < end; ++v) {
      if (f_[v].op == opcode::if_) {
        branch(v);
      } else if (layout_ == coarsening::packed &&
                 std::ranges::count(choices_.streams, stream_of(f_, v),
                                    [](std::uint32_t p) { return static_cast<std::int32_t>(p); }) != 0) {
        stream_addresses(v);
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

  /// The items stay together if they all take one arm.
  void branch(value v) {
    const value end = regions_.end[v];
    const value second_arm = regions_.else_of[v];
    value all = items_.front().became[f_.operand(v, 0)];
    value any = all;
    for (const item& each : items_) {
      all = out_.apply(opcode::bit_and, all, each.became[f_.operand(v, 0)]);
      any = out_.apply(opcode::bit_or, any, each.became[f_.operand(v, 0)]);
    }
    const bool reports_a_fault = f_[end - 1].op == opcode::return_;
    out_.open_if(reports_a_fault ? out_.number(boolean, 0) : all);
    together(v + 1, regions_.end_of_arm(v));
    out_.emit(opcode::else_);
    out_.open_if(any);
    for (item& each : items_) alone(each, v, end + 1);
    if (second_arm != ir::no_value) {
      out_.emit(opcode::else_);
      together(second_arm + 1, end);
    }
    out_.close();
    out_.close();
  }

  const ir::function& f_;
  const variant_choices& choices_;
  coarsening layout_;
  ir::region_map regions_;
  ir::rewriter out_;
  std::vector<item> items_;
};

}  // namespace

ir::function coarsen(const ir::function& f, const variant_choices& choices, coarsening layout,
                     bool interleave) {
  return coarsener{f, choices, layout}.run(interleave);
}

}  // namespace kerjit::jit::passes
