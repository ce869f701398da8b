#include "jit/cpu/sweep_rows.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "dsl/ir/builder.hpp"
#include "jit/cpu/lane_pattern.hpp"
#include "jit/cpu/row_prefetcher.hpp"
#include "jit/cpu/spell.hpp"
#include "jit/passes/simplify/simplify.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::no_value;
using ir::opcode;
using ir::value;
using enum ir::type;

/// In instructions. A longer kernel's time is in its arithmetic.
constexpr value longest_swept_kernel = 2000;
/// Stores bypass the caches only in whole lines. In a shorter row, the cache misses at its ends cost more
/// than that saves.
constexpr std::int64_t shortest_streamed_row_bytes = 4096;
/// Where rows abut, two share each such line.
constexpr std::int64_t shortest_abutting_row_bytes = 512;

/// Makes a group's id along axis 0 vanish, so that `local_id` is the place in the whole row.
ir::function as_one_row(const ir::function& f) {
  ir::rewriter out{f};
  return passes::simplify(out.rewrite([&](value v) {
    return f[v].op == opcode::group_id && f[v].immediate == 0 ? out.number(i64, 0) : out.copy(v);
  }));
}

class sweeper : public ir::rewriter {
 public:
  sweeper(const ir::function& f, std::uint32_t width)
      : rewriter{f},
        f_{f},
        width_{width},
        steps_{find_row_steps(f, 4 * width_)},
        prefetcher_{*this, steps_, width},
        wanted_(f.size()),
        is_exact_(f.size()) {
    prefetcher_.mark_addresses(wanted_);
    for (const value v : f.values()) {
      is_exact_[v] = steps_exactly(v);
      if (const value narrow = widened_by(v); narrow != no_value) wanted_[narrow] = true;
      if (output_ == no_value && f[v].op == opcode::store &&
          steps_[f.operand(v, 0)].step == size_of(ir::moved_type(f, v))) {
        output_ = v;
        wanted_[f.operand(v, 0)] = true;
      }
    }
  }

  ir::function run(std::uint32_t group_items) && {
    const value group = emit(opcode::group_id, i64);
    const auto start_of = [&](value id) {
      return cast(i32, apply_number(opcode::multiply, id, group_items));
    };
    const value row_end = cast(i32, argument(i64, offsetof(ir::launch_values, global_size)));
    const value end =
        apply(opcode::min, start_of(apply(opcode::add, group, emit(opcode::run_length, i64))), row_end);
    lane_ = emit(opcode::local_id, i32);
    const value begin = start_of(group);
    const value items = apply(opcode::subtract, end, begin);
    next_ = variable(begin);

    const value row = emit(opcode::loop);
    const value start = read(next_);
    const value left = apply(opcode::subtract, end, start);
    spell regular{*this, steps_, wanted_, start, left};
    for (const value v : f_.values()) {
      if (const value narrow = widened_by(v); narrow != no_value) regular.stop_before_wrapping(narrow);
    }
    prefetcher_.aim(regular, start);
    const value is_long = is_worth_streaming(regular, items);
    const value unaligned = emit(opcode::select, i32, {is_long, items_before_line(regular), number(i32, 0)});
    const value is_aligned = apply_number(opcode::equal, unaligned, 0);
    const value length = emit(opcode::select, i32, {is_aligned, regular.length(), number(i32, 0)});
    const value has_no_ends = apply(opcode::equal, apply_number(opcode::bit_and, length, -width_), items);
    run_whole_packets(regular, start, length, apply(opcode::bit_or, is_long, has_no_ends));
    run_partial_packet(row, end, emit(opcode::select, i32, {is_aligned, number(i32, width_), unaligned}));
    close();
    return passes::simplify(result);
  }

 private:
  [[nodiscard]] std::int64_t step_of(value v) const { return steps_[v].step.value_or(0); }

  /// The operand that a clamp is within a spell.
  [[nodiscard]] value moving_operand(value v) const {
    return *std::ranges::find_if(f_.operands(v), [this](value x) { return step_of(x) != 0; });
  }
  [[nodiscard]] bool is_clamp(value v) const {
    return steps_[v].bounds_spell && step_of(v) != 0 && f_[v].op != opcode::modulo;
  }

  /// Whether `find_lane_patterns` will see that it does not wrap around within a packet.
  [[nodiscard]] bool steps_exactly(value v) const {
    if (step_of(v) == 0 || size_of(f_[v].type) == 8 || f_[v].op == opcode::local_id) return true;
    if (is_clamp(v)) return is_exact_[moving_operand(v)];
    return is_signed_linear(f_[v]) &&
           std::ranges::all_of(f_.operands(v), [this](value x) { return bool{is_exact_[x]}; });
  }

  /// The 32-bit integer that `v` takes to 64 bits, if the spell has to vouch for it.
  [[nodiscard]] value widened_by(value v) const {
    const bool is_widening = f_[v].op == opcode::cast && is_integer(f_[v].type) && size_of(f_[v].type) == 8;
    if (!is_widening && f_[v].op != opcode::address) return no_value;
    const value narrow = f_.operand(v, is_widening ? 0 : 1);
    return is_exact_[narrow] ? no_value : narrow;
  }

  [[nodiscard]] std::int64_t output_bytes() const {
    return output_ != no_value ? size_of(ir::moved_type(f_, output_)) : 1;
  }

  value is_worth_streaming(spell& regular, value items) {
    if (output_ == no_value) return number(boolean, 0);
    const value address = f_.operand(output_, 0);
    const value below = bit_cast(u64, regular.rows_later(number(i64, 1))[address]);
    const value pitch = apply(opcode::subtract, below, bit_cast(u64, regular.first(address)));
    const value row_items = argument(u64, offsetof(ir::launch_values, global_size));
    const value abuts =
        apply(opcode::equal, pitch, apply_number(opcode::multiply, row_items, output_bytes()));
    const value fewest = emit(opcode::select, i32,
                              {abuts, number(i32, shortest_abutting_row_bytes / output_bytes()),
                               number(i32, shortest_streamed_row_bytes / output_bytes())});
    return apply(opcode::less_equal, fewest, items);
  }

  value items_before_line(const spell& regular) {
    if (output_ == no_value) return number(i32, 0);
    const value gap = emit(opcode::negate, u64, {bit_cast(u64, regular.first(f_.operand(output_, 0)))});
    const value rest = apply_number(opcode::bit_and, gap,
                                    std::min<std::int64_t>(cache_line_bytes, width_ * output_bytes()) - 1);
    return cast(i32, apply_number(opcode::divide, rest, output_bytes()));
  }

  value store_in_cache(value store, value first) {
    prefetcher_.prefetch_for(store, first);
    auto how = f_[store].as<ir::access>();
    how.hint = cache_hint::global;
    return emit(opcode::store, none, operands(store), ir::encode(how));
  }

  /// For the packet that starts at `first`. `special` gives what a value becomes, or `no_value` for a copy.
  template <class Special>
  void copy_kernel(value first, Special special) {
    const value place = apply(opcode::add, first, lane_);
    const value item = emit(opcode::block);
    for (const value v : f_.values()) {
      location = f_[v].location;
      if (f_[v].op == opcode::load) prefetcher_.prefetch_for(v, first);
      if (f_[v].op == opcode::return_) {
        leave(item);
      } else {
        became[v] = f_[v].op == opcode::local_id ? place : special(v);
        if (became[v] == no_value) copy(v);
      }
    }
    close();
  }

  void run_whole_packets(const spell& regular, value start, value items, value may_stream) {
    const value last = apply(opcode::add, start, apply_number(opcode::subtract, items, width_));
    const value packets = emit(opcode::loop);
    const value first = read(next_);
    leave_if(apply(opcode::less, last, first), packets);
    const value passed = cast(i64, apply(opcode::subtract, apply(opcode::add, first, lane_), start));
    // In 64 bits, from the value at the spell's start.
    const auto stepped = [&](value v) {
      const value moved = cast(u64, apply_number(opcode::multiply, passed, step_of(v)));
      return apply(opcode::add, cast(u64, regular.first(v)), moved);
    };
    copy_kernel(first, [&](value v) {
      if (const value narrow = widened_by(v); narrow != no_value) {
        if (f_[v].op == opcode::cast) return cast(f_[v].type, stepped(narrow));
        return emit(opcode::address, pointer, {operand(v, 0), cast(i64, stepped(narrow))}, f_[v].immediate);
      }
      if (f_[v].op == opcode::store) {
        open_if(may_stream);
        copy(v);
        emit(opcode::else_);
        store_in_cache(v, first);
        return emit(opcode::end);
      }
      if (!steps_[v].bounds_spell) return no_value;
      if (is_clamp(v)) return became[moving_operand(v)];
      return step_of(v) == 0 ? regular.first(v) : cast(f_[v].type, stepped(v));
    });
    write(next_, apply_number(opcode::add, first, width_));
    close();
  }

  void run_partial_packet(value row, value end, value most_items) {
    const value first = read(next_);
    leave_if(apply(opcode::less_equal, end, first), row);
    const value items = apply(opcode::min, most_items, apply(opcode::subtract, end, first));
    open_if(apply(opcode::less, lane_, items));
    copy_kernel(first,
                [&](value v) { return f_[v].op == opcode::store ? store_in_cache(v, first) : no_value; });
    close();
    write(next_, apply(opcode::add, first, items));
    leave_if(apply(opcode::less_equal, end, read(next_)), row);
  }

  const ir::function& f_;
  std::int64_t width_;
  std::vector<row_step> steps_;
  row_prefetcher prefetcher_;
  std::vector<bool> wanted_;
  std::vector<bool> is_exact_;
  value output_ = no_value;  ///< The first store whose elements lie side by side.
  value lane_ = no_value;
  value next_ = no_value;  ///< The variable that holds the first item that has not run.
};

/// Whether it has nothing to do with the other items, and no memory of its own.
bool is_sweepable(const ir::instruction& in) {
  const ir::effect effect = ir::describe(in.op).effect;
  return in.op == opcode::store || in.op == opcode::variable || in.op == opcode::combine ||
         (effect != ir::effect::write && effect != ir::effect::allocate);
}

/// A loop that touches no memory takes a kernel's time, and gains nothing.
bool computes_in_a_loop(const ir::function& f) {
  const ir::region_map regions{f};
  std::vector<bool> accesses(f.size());
  for (const value v : f.values()) {
    if (ir::accesses_memory(f[v].op) && regions.outermost_loop[v] != no_value)
      accesses[regions.outermost_loop[v]] = true;
  }
  return std::ranges::any_of(f.values(),
                             [&](value v) { return regions.outermost_loop[v] == v && !accesses[v]; });
}

/// Whether each access moves evenly along the row. A line that has other subscripts, as in `a[i ^ 4]` or
/// `a[i / 3]`, does better with packets that start at multiples of their width.
bool only_streams(const ir::function& f) {
  const std::vector<row_step> steps = find_row_steps(f, 0);
  return std::ranges::none_of(f.values(), [&](value v) {
    if (ir::accesses_memory(f[v].op)) return !steps[f.operand(v, 0)].step;
    return steps[v].bounds_spell && (f[v].op == opcode::divide || f[v].op == opcode::modulo);
  });
}

std::uint32_t width_for(const ir::function& f, const packet_layout& usual) {
  constexpr std::uint32_t many_accesses = 5;
  constexpr std::ptrdiff_t many_results = 8;
  std::uint32_t widest_bytes = 1;
  std::uint32_t accesses = 0;
  for (const value v : f.values()) {
    if (!ir::accesses_memory(f[v].op)) continue;
    widest_bytes = std::max(widest_bytes, size_of(ir::moved_type(f, v)));
    ++accesses;
  }
  // Bytes and shorts would fill too little of a register. A group has no more partial results than items.
  const std::uint32_t width =
      widest_bytes < 4 && 2 * usual.width <= usual.local_size[0] ? 2 * usual.width : usual.width;
  // They would not fit in the registers.
  if (std::ranges::count(f.instructions, opcode::store, &ir::instruction::op) >= many_results)
    return width / 2;
  // A stencil has no latency to hide, and pays for each idle lane at the end of a row.
  return widest_bytes >= 4 && accesses >= many_accesses ? std::min(width, cache_line_bytes / 4) : width;
}

}  // namespace

std::optional<packet_layout> packet_for_sweeping(const ir::function& f, const launch_facts& facts,
                                                 const packet_layout& usual) {
  const bool has_long_rows = usual.rows() == 1 && usual.count > 1 && usual.items == usual.width;
  if (f.metadata.index != ir::index_kind::range || !has_long_rows || !facts.small ||
      f.metadata.uses.sub_groups || f.size() > longest_swept_kernel ||
      !std::ranges::all_of(f.instructions, is_sweepable) || computes_in_a_loop(f))
    return std::nullopt;
  if (f.metadata.rank == 1 && !facts.has_offset && !only_streams(f)) return std::nullopt;
  const std::uint32_t width = width_for(f, usual);
  return packet_layout{{width, 1, 1}, width, width, width, 1};
}

ir::function sweep_rows(const ir::function& f, std::uint32_t group_items, std::uint32_t width) {
  const ir::function row = as_one_row(f);
  return sweeper{row, width}.run(group_items);
}

}  // namespace kerjit::jit::cpu
