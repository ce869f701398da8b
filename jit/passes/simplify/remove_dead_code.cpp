#include "dsl/ir/builder.hpp"
#include "jit/passes/simplify/simplify.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

std::vector<bool> find_live(const ir::function& f) {
  const ir::region_map regions{f};
  // A write matters if its variable does, and a leave if its region does.
  std::vector<value> first_follower(f.size(), ir::no_value);
  std::vector<value> next_follower(f.size(), ir::no_value);
  std::vector<bool> live(f.size());
  std::vector<value> pending;
  const auto mark = [&](value v) {
    if (v == ir::no_value || live[v]) return;
    live[v] = true;
    pending.push_back(v);
  };

  for (const value v : f.values()) {
    const opcode op = f[v].op;
    if (op == opcode::write || op == opcode::leave) {
      next_follower[v] = first_follower[f.operand(v, 0)];
      first_follower[f.operand(v, 0)] = v;
    }
    if (op == opcode::if_ && regions.else_of[v] != ir::no_value) first_follower[regions.else_of[v]] = v;
    if (op == opcode::return_ || ir::describe(op).effect == ir::effect::write) mark(v);
  }
  // What follows a loop that nothing leaves has been dropped, so the loop must stay, to be refused.
  for (const value v : f.values()) {
    if (f[v].op == opcode::loop && first_follower[v] == ir::no_value) mark(v);
  }
  while (!pending.empty()) {
    const value v = pending.back();
    pending.pop_back();
    for (const value operand : f.operands(v)) mark(operand);
    mark(regions.parent[v]);
    mark(regions.end[v]);
    for (value follower = first_follower[v]; follower != ir::no_value; follower = next_follower[follower])
      mark(follower);
  }
  return live;
}

}  // namespace

ir::function remove_dead_code(const ir::function& f) {
  const std::vector<bool> live = find_live(f);
  ir::rewriter out{f};
  return out.rewrite([&](value v) { return live[v] ? out.copy(v) : ir::no_value; });
}

}  // namespace kerjit::jit::passes
