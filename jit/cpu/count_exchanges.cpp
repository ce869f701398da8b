#include "jit/cpu/count_exchanges.hpp"

#include <vector>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/uniformity.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::opcode;
using ir::value;
using enum ir::type;

/// The first exchange in each straight stretch that some lanes may pass by.
std::vector<bool> find_skippable(const ir::function& f) {
  const uniformity spreads{f};
  std::vector<bool> skippable(f.size());
  bool is_covered = false;
  for (const value v : f.values()) {
    if (ir::describe(f[v].op).effect == ir::effect::control) is_covered = false;
    skippable[v] = ir::joins_sub_group(f[v]) && spreads.may_be_missed(v) && !is_covered;
    is_covered |= skippable[v];
  }
  return skippable;
}

void compare_tallies(ir::builder& out, value tally) {
  const value present = out.emit(opcode::ballot, u64, {out.number(boolean, 1)});
  const value above = out.cast(i32, out.emit(opcode::countl_zero, u64, {present}));
  const value last_lane = out.apply(opcode::subtract, out.number(i32, 63), above);
  const value own = out.read(tally);
  out.open_if(out.apply(opcode::not_equal, own, out.emit(opcode::shuffle, u32, {own, last_lane})));
  passes::report_fault(
      out,
      out.result.add_string("its sub-group's items did not all reach the same barriers, shuffles and votes"));
  out.close();
}

}  // namespace

ir::function count_exchanges(const ir::function& f) {
  const std::vector<bool> skippable = find_skippable(f);
  // The checked mode's report is better: it names the line.
  if (skippable == std::vector<bool>(f.size()) || ir::contains(f, opcode::notify) ||
      f[f.size() - 1].op == opcode::return_)
    return f;
  ir::rewriter out{f};
  const value tally = out.variable(out.number(u32, 0));
  for (const value v : f.values()) {
    // Each adds its own odd number, so that taking another exchange instead shows too.
    if (skippable[v])
      out.write(tally, out.apply_number(opcode::add, out.read(tally), (std::int64_t{2} * v) + 1));
    out.copy(v);
  }
  compare_tallies(out, tally);
  return std::move(out.result);
}

}  // namespace kerjit::jit::cpu
