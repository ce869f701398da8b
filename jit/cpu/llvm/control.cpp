#include "jit/cpu/llvm/control.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "jit/analysis/induction.hpp"
#include "jit/cpu/llvm/item_state.hpp"
#include "jit/cpu/llvm/operations/vectors.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::no_value;
using ir::opcode;
using ir::value;

/// In instructions. An arm this short costs less than a branch that is hard to predict.
constexpr value longest_unguarded_arm = 16;

/// A block at which paths meet, each with its own active lanes.
struct join {
  LLVMBasicBlockRef block = nullptr;
  std::vector<std::pair<term, LLVMBasicBlockRef>> arrivals;
  term waiting;  ///< If lanes leave for it one by one: the address of the mask of those that have.
};

/// By region: whether fewer lanes may come out at its end than went in.
std::vector<bool> find_leaks(const kernel_plan& plan, const ir::region_map& regions) {
  const ir::function& f = plan.function;
  std::vector<bool> leaks(f.size());
  for (const value v : f.values()) {
    const value target = f[v].op == opcode::leave ? f.operand(v, 0) : no_value;
    const bool by_lane = target != no_value ? plan.patterns.diverges[target]
                                            : f[v].op == opcode::drop_out && plan.patterns.diverges[v];
    for (value r = regions.parent[v]; by_lane && r != target && f[r].op != opcode::phase;
         r = regions.parent[r])
      leaks[r] = true;
  }
  return leaks;
}

class control_emitter {
 public:
  control_emitter(code& c, const kernel_plan& plan, surroundings& here)
      : c_{c},
        plan_{plan},
        f_{plan.function},
        regions_{f_},
        inductions_{find_inductions(f_, regions_)},
        here_{here},
        values_{c, plan, here},
        state_{plan, values_, here},
        leaks_{find_leaks(plan, regions_)},
        exits_(f_.size()),
        all_lanes_{
            compare("slt", lane_numbers(c, 32, plan.packets.width), c.integer(32, plan.packets.items))},
        no_lanes_{all_lanes_.like(0)} {}

  std::uint64_t run() {
    here_.mask = all_lanes_;
    emit_range(0, f_.size());
    meet(group_end_);
    // The launcher does not know that such a loop's stores may have bypassed the caches.
    if (has_grid_stride_) c_.intrinsic("llvm.x86.sse.sfence", {}, std::span<const term>{});
    return state_.end_bytes();
  }

 private:
  join new_join() { return {c_.new_block(), {}, {}}; }
  void arrive(join& at, term mask) { at.arrivals.emplace_back(mask, c_.block()); }

  /// Ends the current path at a join, and goes on from there.
  void meet(join& at) {
    arrive(at, here_.mask);
    c_.jump(at.block);
    c_.move_to(at.block);
    if (std::ranges::all_of(at.arrivals, [&](const auto& each) { return each.first.ref == here_.mask.ref; }))
      return;
    here_.mask = c_.phi(all_lanes_.type());
    for (const auto& [mask, from] : at.arrivals) code::add_incoming(here_.mask, mask, from);
  }

  /// What is emitted next cannot be reached.
  void go_to(join& target, term mask) {
    arrive(target, mask);
    c_.jump(target.block);
    c_.move_to(c_.new_block());
  }

  void skip_if_empty(join& target) {
    LLVMBasicBlockRef next = c_.new_block();
    arrive(target, here_.mask);
    c_.branch(any_of(here_.mask), next, target.block);
    c_.move_to(next);
  }

  void emit_range(value begin, value end) {
    for (value v = begin; v < end; ++v) {
      const opcode op = f_[v].op;
      if (op == opcode::if_) {
        plan_.patterns.diverges[v] ? emit_divergent_if(v) : emit_uniform_if(v);
      } else if (op == opcode::phase) {
        emit_phase(v);
      } else if (op == opcode::loop || op == opcode::block) {
        emit_region(v);
      } else if (ir::is_exit(op)) {
        emit_exit(v);
      } else {
        values_.emit(v);
      }
      if (ir::opens_region(op)) v = regions_.end[v];
    }
  }

  [[nodiscard]] bool either_arm_leaks(value v) const {
    return leaks_[v] || (regions_.else_of[v] != no_value && leaks_[regions_.else_of[v]]);
  }

  void emit_uniform_if(value v) {
    const term entering = here_.mask;
    LLVMBasicBlockRef first = c_.new_block();
    LLVMBasicBlockRef second = c_.new_block();
    join after = new_join();
    c_.branch(values_[f_.operand(v, 0)].compact(), first, second);
    c_.move_to(first);
    emit_range(v + 1, regions_.end_of_arm(v));
    arrive(after, here_.mask);
    c_.jump(after.block);
    c_.move_to(second);
    here_.mask = entering;
    emit_range(regions_.end_of_arm(v) + 1, regions_.end[v]);
    meet(after);
    if (!either_arm_leaks(v)) here_.mask = entering;
  }

  void emit_divergent_if(value v) {
    const term entering = here_.mask;
    const term condition = values_[f_.operand(v, 0)].vector();
    const term first = emit_arm(v, entering & condition);
    term second = entering & ~condition;
    if (regions_.else_of[v] != no_value) second = emit_arm(regions_.else_of[v], second);
    here_.mask = entering;
    if (!either_arm_leaks(v)) return;
    here_.mask = first.ref == no_lanes_.ref ? second : first | second;
    skip_if_empty(*when_empty_);
  }

  [[nodiscard]] bool is_harmless_when_empty(value v) const {
    const ir::operation& row = ir::describe(f_[v].op);
    if (row.op == opcode::write) return f_[f_.operand(v, 0)].op != opcode::group_variable;
    if (row.has(ir::flag::routine)) return row.op == opcode::sqrt;
    return row.effect == ir::effect::none || row.has(ir::flag::declares | ir::flag::exits) ||
           row.op == opcode::read;
  }

  /// Gives the lanes that reach the arm's end.
  term emit_arm(value arm, term lanes) {
    const value end = regions_.end_of_arm(arm);
    bool unguarded = end - arm <= longest_unguarded_arm;
    for (value v = arm + 1; unguarded && v < end; ++v) unguarded = is_harmless_when_empty(v);
    here_.mask = lanes;
    if (unguarded) {
      here_.may_be_empty = true;
      emit_range(arm + 1, end);
      here_.may_be_empty = false;
      return here_.mask;
    }
    join after = new_join();
    join* const outer = std::exchange(when_empty_, &after);
    skip_if_empty(after);
    emit_range(arm + 1, end);
    meet(after);
    when_empty_ = outer;
    return here_.mask;
  }

  void emit_exit(value v) {
    const bool leaves = f_[v].op == opcode::leave;
    join& target = leaves                         ? *exits_[f_.operand(v, 0)]
                   : f_[v].op == opcode::drop_out ? *phase_end_
                                                  : group_end_;
    if (!plan_.patterns.diverges[leaves ? f_.operand(v, 0) : v]) {
      go_to(target, here_.mask);
      return;
    }
    if (target.waiting) c_.store(c_.load(all_lanes_.type(), target.waiting) | here_.mask, target.waiting);
    if (!here_.may_be_empty) go_to(*when_empty_, no_lanes_);
    here_.mask = no_lanes_;
  }

  void emit_region(value v) {
    const term entering = here_.mask;
    const bool diverges = plan_.patterns.diverges[v];
    join after = new_join();
    exits_[v] = &after;
    if (diverges && leaks_[v]) {
      after.waiting = c_.slot(all_lanes_.type());
      c_.store(no_lanes_, after.waiting);
    }
    join* const outer = std::exchange(when_empty_, diverges ? &after : when_empty_);
    f_[v].op == opcode::loop ? emit_loop_body(v, diverges || leaks_[v]) : emit_range(v + 1, regions_.end[v]);
    when_empty_ = outer;
    meet(after);
    if (!leaks_[v]) {
      here_.mask = entering;
    } else if (diverges) {
      here_.mask = here_.mask | c_.load(all_lanes_.type(), after.waiting);
      skip_if_empty(*when_empty_);
    }
  }

  /// Only a loop over the groups of a run stands between a trip and its phase.
  [[nodiscard]] grid_stride within_trip() const {
    const bool is_over_groups = phase_end_ == nullptr && ir::contains(f_, opcode::run_length);
    return is_over_groups ? here_.stride : grid_stride{};
  }

  grid_stride stride_of(value loop) {
    const auto counted = inductions_.find(loop);
    if (counted == inductions_.end()) return within_trip();
    const auto [exit, counter, first, update, step] = counted->second;
    const value test = f_.operand(exit, 0);
    if (f_[counter].op != opcode::group_variable || f_[counter].type != ir::type::i64 ||
        f_[update].op != opcode::add || step > loop || f_.integer(step) ||
        f_[test].op != opcode::less_equal || f_.operand(test, 0) > loop ||
        !is_integer(f_[f_.operand(test, 0)].type))
      return within_trip();
    has_grid_stride_ = true;
    return {values_[step].wide_at(0), values_[f_.operand(test, 0)].wide_at(0)};
  }

  void emit_loop_body(value v, bool lanes_change) {
    LLVMBasicBlockRef before = c_.block();
    LLVMBasicBlockRef head = c_.new_block();
    c_.jump(head);
    c_.move_to(head);
    const term active = lanes_change ? c_.phi(all_lanes_.type()) : here_.mask;
    if (lanes_change) code::add_incoming(active, here_.mask, before);
    here_.mask = active;
    const grid_stride outer = std::exchange(here_.stride, stride_of(v));
    emit_range(v + 1, regions_.end[v]);
    here_.stride = outer;
    if (lanes_change) code::add_incoming(active, here_.mask, c_.block());
    c_.jump(head);
    c_.move_to(c_.new_block());
  }

  /// At least one, since the phase's own guard still stands.
  term packets_in(value phase) {
    const packet_layout& packets = plan_.packets;
    if (f_[phase].operand_count == 0) return c_.integer(32, packets.count);
    const term limit = values_[f_.operand(phase, 0)].compact();
    const term at_most = select(compare("slt", limit, limit.like(packets.local_size[0])), limit,
                                limit.like(packets.local_size[0]));
    const term items =
        select(compare("slt", at_most, limit.like(1)), limit.like(1), at_most).resized(32, false);
    return binary("udiv", items + items.like(packets.items - 1), items.like(packets.items));
  }

  void emit_phase(value v) {
    const auto emit_packet = [&](term packet) {
      join done = new_join();
      here_.packet = packet;
      phase_end_ = when_empty_ = exits_[v] = &done;
      state_.restore(v, regions_.end[v]);
      emit_range(v + 1, regions_.end[v]);
      meet(done);
      state_.save(v, regions_.end[v]);
      phase_end_ = nullptr;
      here_.mask = all_lanes_;
    };
    const term count = packets_in(v);
    count.ref == count.like(1).ref ? emit_packet(count.like(0)) : c_.repeat(count, emit_packet);
  }

  code& c_;
  const kernel_plan& plan_;
  const ir::function& f_;
  ir::region_map regions_;
  std::map<value, induction> inductions_;
  surroundings& here_;
  instruction_emitter values_;
  item_state state_;
  std::vector<bool> leaks_;
  std::vector<join*> exits_;
  join group_end_ = new_join();
  join* phase_end_ = nullptr;
  join* when_empty_ = nullptr;  ///< The next place at which lanes may be waiting.
  bool has_grid_stride_ = false;
  term all_lanes_;
  term no_lanes_;
};

}  // namespace

std::uint64_t emit_group(code& c, const kernel_plan& plan, surroundings here) {
  return control_emitter{c, plan, here}.run();
}

}  // namespace kerjit::jit::cpu
