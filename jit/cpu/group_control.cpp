#include "jit/cpu/group_control.hpp"

#include <algorithm>
#include <utility>

#include "jit/analysis/fixed_point.hpp"
#include "jit/cpu/phases.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::no_value;
using ir::opcode;
using ir::value;

/// Starts from "nothing varies" and weakens that until it holds.
class group_control_search {
 public:
  group_control_search(const ir::function& f, group_control& found)
      : f_{f}, s_{found}, opener_(f.size(), no_value) {
    for (const value v : f.values()) {
      if (ir::opens_region(f[v].op)) opener_[v] = v;
      if (s_.regions.else_of[v] != no_value) opener_[s_.regions.else_of[v]] = v;
      if (ir::is_group_barrier(f[v])) mark_barrier(v);
    }
  }

  void run() {
    solve(f_, [this](value v) {
      visit(v);
      return std::exchange(news_, news::none);
    });
  }

 private:
  void mark_barrier(value v) {
    for (value r = s_.regions.parent[v]; r != no_value && !s_.holds_barrier[r]; r = s_.regions.parent[r]) {
      s_.holds_barrier[r] = true;
    }
  }

  void set(std::vector<bool>& flags, value v) {
    if (!flags[v]) news_ = news::earlier;
    flags[v] = true;
  }

  void visit(value v) {
    const value parent = s_.regions.parent[v];
    const bool in_parted = parent != no_value && s_.parted[opener_[parent]];
    s_.parted_around[v] = in_parted            ? opener_[parent]
                          : parent == no_value ? no_value
                                               : s_.parted_around[parent];

    const opcode op = f_[v].op;
    if (ir::opens_region(op)) {
      visit_region(v);
    } else if (op == opcode::else_) {
      s_.includes[v] = s_.includes[opener_[v]];
    } else if (op == opcode::leave) {
      const value target = f_.operand(v, 0);
      if (s_.includes[target] && (apart_since(target, v) || s_.parted[target])) {
        set(s_.parted, target);
        set(s_.varies, v);
      }
    } else if (op == opcode::return_) {
      if (apart_since(0, v) || !has_barrier_) set(s_.varies, v);
    } else if (op == opcode::write) {
      const value variable = f_.operand(v, 0);
      if (s_.varies[f_.operand(v, 1)] || apart_since(variable, v)) set(s_.varies, variable);
    } else if (differs_by_item(v)) {
      set(s_.varies, v);
    }
  }

  void visit_region(value v) {
    const value other_arm = s_.regions.else_of[v];
    const bool barrier = s_.holds_barrier[v] || (other_arm != no_value && s_.holds_barrier[other_arm]);
    s_.includes[v] = barrier;
    if (f_[v].op != opcode::if_) return;
    if (s_.varies[f_.operand(v, 0)]) {
      if (barrier) set(s_.parted, v);
    } else if (has_barrier_ && s_.reaches(v)) {
      s_.includes[v] = barrier || ir::is_exit(f_[s_.regions.end[v] - 1].op) ||
                       (other_arm != no_value && ir::is_exit(f_[other_arm - 1].op));
    }
  }

  /// Whether only some of the items that passed position `start` may get to `v`, returns aside.
  [[nodiscard]] bool apart_since(value start, value v) const {
    return !s_.reaches(v) || (s_.parted_around[v] != no_value && s_.parted_around[v] >= start);
  }

  [[nodiscard]] bool differs_by_item(value v) const {
    const opcode op = f_[v].op;
    if (op == opcode::variable) return !s_.reaches(v);
    if (op == opcode::lane || op == opcode::sub_group_id || op == opcode::local_id) return true;
    // Even a load from one address may: each packet reads it in its own turn.
    if (op != opcode::read && op != opcode::private_memory && ir::describe(op).effect != ir::effect::none)
      return true;
    return std::ranges::any_of(f_.operands(v), [this](value operand) { return bool{s_.varies[operand]}; });
  }

  const ir::function& f_;
  group_control& s_;
  std::vector<value> opener_;
  bool has_barrier_ = std::ranges::any_of(f_.instructions, ir::is_group_barrier);
  news news_ = news::none;
};

}  // namespace

group_control::group_control(const ir::function& f)
    : regions{f},
      holds_barrier(f.size()),
      includes(f.size()),
      parted(f.size()),
      varies(f.size()),
      parted_around(f.size(), no_value) {
  group_control_search{f, *this}.run();
}

}  // namespace kerjit::jit::cpu
