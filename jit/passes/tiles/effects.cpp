#include "jit/passes/tiles/effects.hpp"

#include <algorithm>

#include "jit/analysis/describe.hpp"

namespace kerjit::jit::tiles {

using ir::opcode;
using ir::value;

effects::effects(const ir::function& f, bool disjoint)
    : pointers{f}, f_{f}, disjoint_{disjoint}, uses_{ir::count_uses(f)} {
  for (const value v : f.values()) {
    if (!touches_memory(v)) continue;
    if (writes(v)) writers_.push_back(v);
    synchronises_ |= orders(v) || (ir::is_atomic(f[v].op) && uses_[v] != 0);
  }
}

bool effects::touches_memory(value v) const {
  const opcode op = f_[v].op;
  if (!ir::accesses_memory(op) && op != opcode::tile_load && op != opcode::tile_store)
    return op == opcode::fence;
  const origin& from = pointers.of[f_.operand(v, 0)];
  return from.space != memory_space::item && from.space != memory_space::table &&
         !is_fault_record(f_, from.root);
}

bool effects::orders(value v) const {
  return f_[v].op == opcode::fence ||
         (ir::is_atomic(f_[v].op) && f_[v].as<ir::access>().order != memory_order::relaxed);
}

bool effects::writes(value v) const { return ir::writes_memory(f_[v].op) || f_[v].op == opcode::tile_store; }

bool effects::conflict(value a, value b) const {
  if (orders(a) || orders(b)) return true;
  const auto only_adds = [&](value v) { return f_[v].op == opcode::atomic_add && uses_[v] == 0; };
  return (writes(a) || writes(b)) && !(only_adds(a) && only_adds(b)) &&
         pointers.may_alias(f_.operand(a, 0), f_.operand(b, 0), disjoint_);
}

bool effects::may_change(value load) const {
  return touches_memory(load) &&
         (synchronises_ || std::ranges::any_of(writers_, [&](value w) { return conflict(load, w); }));
}

bool effects::must_run_once(value v) const {
  const opcode op = f_[v].op;
  if (op == opcode::load) return may_change(v);
  if (ir::accesses_memory(op)) return pointers.of[f_.operand(v, 0)].space != memory_space::item;
  return op == opcode::print;
}

}  // namespace kerjit::jit::tiles
