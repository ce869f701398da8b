#include "jit/cpu/interleave_trips.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/fixed_point.hpp"
#include "jit/analysis/intervals.hpp"
#include "jit/analysis/uniformity.hpp"
#include "jit/passes/simplify/simplify.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::no_value;
using ir::opcode;
using ir::value;
using enum ir::type;

/// Sums of a few numbers below it cannot overflow.
constexpr interval roomy{0, std::int64_t{1} << 60};

/// Each packet would read an address in its own turn.
std::vector<bool> find_loads(const ir::function& f) {
  std::vector<bool> loads(f.size());
  for (const value v : f.values()) loads[v] = ir::reads_memory(f[v].op);
  return loads;
}

/// `for (counter = first; counter < end; counter += step)`
struct stride_loop {
  value loop;
  value exit;  ///< Its `if_`.
  value counter, first, end, step;
  bool may_wrap;  ///< Whether the sum is defined where it does not fit the counter.
};

class interleaver : public ir::rewriter {
 public:
  interleaver(const ir::function& f, bool small)
      : rewriter{f},
        f_{f},
        regions_{f},
        users_{f},
        bounds_{find_intervals(f, small)},
        spreads_{f, find_loads(f)},
        is_invariant_(f.size()),
        grows_with_id_(f.size()),
        follows_group_(f.size()),
        grows_with_group_(f.size()) {
    for (const value v : f.values()) {
      grows_with_id_[v] =
          f[v].op == opcode::local_id || is_shared(v) ? bounds_[v].low >= 0 : keeps_order(v, grows_with_id_);
      follows_group_[v] = is_group_id(v) || std::ranges::any_of(f.operands(v), [this](value x) {
                            return bool{follows_group_[x]};
                          });
      grows_with_group_[v] =
          is_group_id(v) || !follows_group_[v] ? bounds_[v].low >= 0 : keeps_order(v, grows_with_group_);
    }
  }

  std::optional<ir::function> run() && {
    bool has_changed = false;
    for (value v = 0; v < f_.size(); ++v) {
      location = f_[v].location;
      const std::optional<stride_loop> found = f_[v].op == opcode::loop ? recognise(v) : std::nullopt;
      if (!found || !is_worth_interleaving(*found)) {
        copy(v);
        continue;
      }
      replace(*found);
      v = regions_.end[v];
      has_changed = true;
    }
    return has_changed ? std::optional{passes::simplify(result)} : std::nullopt;
  }

 private:
  [[nodiscard]] bool is_shared(value v) const { return !spreads_.of_value(v).varies_in_group(); }

  [[nodiscard]] bool is_group_id(value v) const {
    return f_[v].op == opcode::group_id && f_[v].immediate == 0;
  }

  /// Whether it grows with its operands, all of which `grow`.
  [[nodiscard]] bool keeps_order(value v, const std::vector<bool>& grow) const {
    const opcode op = f_[v].op;
    const bool is_monotonic = op == opcode::cast
                                  ? bounds_[f_.operand(v, 0)].within(interval::of(f_[v].type))
                                  : (op == opcode::add || op == opcode::multiply) && is_signed(f_[v].type);
    return is_monotonic && is_integer(f_[v].type) &&
           std::ranges::all_of(f_.operands(v), [&](value x) { return bool{grow[x]}; });
  }

  [[nodiscard]] value before_widening(value v) const {
    const bool widens = f_[v].op == opcode::cast && is_integer(f_[v].type) && size_of(f_[v].type) == 8;
    return widens ? f_.operand(v, 0) : v;
  }

  /// The loop's only exit, if nothing with an effect precedes it and no barrier follows. Notes what the loop
  /// does not change.
  value only_exit(value loop) {
    value exit = no_value;
    for (value v = loop + 1; v < regions_.end[loop]; ++v) {
      const opcode op = f_[v].op;
      const bool is_pure = ir::describe(op).effect == ir::effect::none;
      is_invariant_[v] = is_pure && std::ranges::all_of(f_.operands(v), [&](value x) {
                           return x < loop || is_invariant_[x];
                         });
      if (exit == no_value && ir::is_loop_exit(f_, v, loop)) {
        exit = std::exchange(v, v + 2);
      } else if (exit == no_value
                     ? !is_pure && op != opcode::read
                     : op == opcode::barrier || (op == opcode::leave && f_.operand(v, 0) <= loop)) {
        return no_value;
      }
    }
    return exit;
  }

  std::optional<stride_loop> recognise(value loop) {
    const value exit = only_exit(loop);
    if (exit == no_value || f_[f_.operand(exit, 0)].op != opcode::less_equal) return std::nullopt;
    const value test = f_.operand(exit, 0);
    const value index = before_widening(f_.operand(test, 1));
    if (index < loop || f_[index].op != opcode::read || !is_integer(f_[index].type) ||
        size_of(f_[index].type) < 4)
      return std::nullopt;

    // The counter is set once before the loop and once in each trip, and nothing else sees it.
    const value counter = f_.operand(index, 0);
    std::vector<value> writes;
    std::ranges::copy_if(users_.of(counter), std::back_inserter(writes),
                         [this](value v) { return f_[v].op == opcode::write; });
    std::ranges::sort(writes);
    if (writes.size() != 2 || writes[0] > loop || regions_.parent[writes[0]] != regions_.parent[loop] ||
        regions_.parent[writes[1]] != loop || std::ranges::max(users_.of(counter)) > regions_.end[loop])
      return std::nullopt;
    const value next = f_.operand(writes[1], 1);
    const value sum = f_[next].op == opcode::cast ? f_.operand(next, 0) : next;
    if (f_[sum].op != opcode::add || !is_integer(f_[sum].type) ||
        size_of(f_[sum].type) < size_of(f_[next].type) || before_widening(f_.operand(sum, 0)) != index)
      return std::nullopt;
    return stride_loop{loop,
                       exit,
                       counter,
                       f_.operand(writes[0], 1),
                       f_.operand(test, 0),
                       f_.operand(sum, 1),
                       sum != next || !is_signed(f_[sum].type)};
  }

  /// With a constant step, the loop is already within a group's own part of the memory.
  [[nodiscard]] bool is_worth_interleaving(const stride_loop& found) const {
    const auto is_fixed = [&](value v) { return is_shared(v) && (v < found.loop || is_invariant_[v]); };
    return !is_shared(found.first) && grows_with_id_[found.first] && !f_.integer(found.step) &&
           !spreads_.of_path(found.loop).varies_in_group() && is_fixed(found.end) && is_fixed(found.step) &&
           bounds_[found.first].within(roomy) && bounds_[found.step].within(roomy) &&
           bounds_[found.end].within({-roomy.high, roomy.high});
  }

  /// Whether a group keeps nothing from one trip to the next, and does nothing else.
  [[nodiscard]] bool can_join_groups(const stride_loop& found) const {
    const auto allows = [&](value v) {
      if (f_[v].op == opcode::return_ || f_[v].op == opcode::dynamic_memory ||
          f_[v].op == opcode::local_memory)
        return false;
      const bool is_inside = v >= found.loop && v <= regions_.end[found.loop];
      const bool sets_counter = f_[v].op == opcode::write && f_.operand(v, 0) == found.counter;
      return is_inside || v == found.counter || sets_counter ||
             ir::describe(f_[v].op).effect == ir::effect::none;
    };
    return grows_with_group_[found.first] && !follows_group_[found.end] && !follows_group_[found.step] &&
           !f_.metadata.uses.clusters && std::ranges::all_of(f_.values(), allows);
  }

  /// Emits `body` and a barrier: for each group of the run if they are joined, and else once.
  template <class Body>
  void in_each_group(const stride_loop& found, Body body) {
    const auto meet = [this] {
      emit(opcode::barrier, none, {}, static_cast<std::uint64_t>(memory_scope::work_group));
    };
    if (!can_join_groups(found)) {
      body();
      return meet();
    }
    const std::vector<value> before = became;
    const value passed = variable(number(i64, 0));
    const value groups = emit(opcode::loop);
    const value nth = read(passed);
    for (value v = 0; v < found.loop; ++v)
      became[v] = is_group_id(v) ? apply(opcode::add, before[v], nth) : copy(v);
    body();
    meet();
    write(passed, apply_number(opcode::add, nth, 1));
    leave_if(apply(opcode::less_equal, emit(opcode::run_length, i64), read(passed)), groups);
    close();
    became = before;
  }

  value for_first_item(value wanted) {
    std::vector<bool> is_needed(wanted + 1);
    is_needed[wanted] = true;
    for (value v = wanted + 1; v-- > 0;) {
      if (!is_needed[v] || is_shared(v)) continue;
      for (const value x : f_.operands(v)) is_needed[x] = true;
    }
    std::map<value, value> made;
    for (value v = 0; v <= wanted; ++v) {
      if (!is_needed[v]) continue;
      std::vector<value> operands;
      if (!is_shared(v)) {
        for (const value x : f_.operands(v)) operands.push_back(made.at(x));
      }
      made[v] = is_shared(v)                   ? became[v]
                : f_[v].op == opcode::local_id ? number(i32, 0)
                                               : emit(f_[v].op, f_[v].type, operands);
    }
    return made.at(wanted);
  }

  void replace(const stride_loop& found) {
    for (value v = found.loop + 1; v < regions_.end[found.loop]; ++v) {
      if (is_invariant_[v]) copy(v);
    }
    const __int128_t highest = interval::of(f_[found.counter].type).high;
    if (!found.may_wrap || bounds_[found.end].high + bounds_[found.step].high <= highest)
      return interleave(found);
    const value wide_step = wide(found.step);
    const value farthest = apply(opcode::add, wide(found.end), wide_step);
    open_if(apply(opcode::less, number(i64, static_cast<std::int64_t>(highest)), farthest));
    const std::vector<value> before = became;
    in_each_group(found, [&] {
      for (value v = found.loop; v <= regions_.end[found.loop]; ++v) copy(v);
    });
    became = before;
    emit(opcode::else_);
    interleave(found);
    close();
  }

  value wide(value v) { return cast(i64, became[v]); }

  void interleave(const stride_loop& counted) {
    const value limit = wide(counted.end);
    const value step = wide(counted.step);
    const value lowest = cast(i64, for_first_item(counted.first));
    const value travelled = variable(number(i64, 0));

    const value trips = emit(opcode::loop);
    const value distance = read(travelled);
    leave_if(apply(opcode::less_equal, limit, apply(opcode::add, lowest, distance)), trips);
    in_each_group(counted, [&] {
      open_if(apply(opcode::less, apply(opcode::add, wide(counted.first), distance), limit));
      became[counted.counter] =
          variable(apply(opcode::add, became[counted.first], cast(f_[counted.counter].type, distance)));
      for (value v = counted.loop + 1; v < regions_.end[counted.loop]; ++v) {
        if (v < counted.exit || v > counted.exit + 2) copy(v);
      }
      close();
    });
    write(travelled, apply(opcode::add, distance, step));
    close();
  }

  const ir::function& f_;
  ir::region_map regions_;
  user_map users_;
  std::vector<interval> bounds_;
  uniformity spreads_;
  std::vector<bool> is_invariant_;
  std::vector<bool> grows_with_id_;     ///< It is not negative, and least for the item whose local ids are 0.
  std::vector<bool> follows_group_;     ///< It depends on the group's id along axis 0.
  std::vector<bool> grows_with_group_;  ///< It is not negative, and least for the first group of a run.
};

}  // namespace

ir::function interleave_trips(const ir::function& f, bool small) {
  // An item may be waiting for what an earlier packet does after its loop.
  const ir::region_map regions{f};
  const std::vector<std::uint32_t> uses = ir::count_uses(f);
  const auto may_poll = [&](value v) {
    return ir::is_atomic(f[v].op) && uses[v] != 0 && regions.loop_around[v] != no_value;
  };
  if (std::ranges::any_of(f.values(), may_poll)) return f;
  std::optional<ir::function> interleaved = interleaver{f, small}.run();
  if (interleaved) return std::move(*interleaved);
  return f;
}

}  // namespace kerjit::jit::cpu
