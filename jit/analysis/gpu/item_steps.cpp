#include "jit/analysis/gpu/item_steps.hpp"

#include "jit/analysis/intervals.hpp"

namespace kerjit::jit {

using ir::opcode;
using ir::value;

std::vector<item_step> find_item_steps(const ir::function& f, const std::array<std::uint32_t, 3>& items) {
  const std::vector<interval> bounds = find_intervals(f, true);
  std::vector<item_step> of(f.size());
  for (const value v : f.values()) {
    const ir::instruction& in = f[v];
    item_step& own = of[v];
    if (in.op == opcode::global_id && items.at(in.immediate) > 1)
      own = {.differs = true, .follows_axis = static_cast<std::uint8_t>(in.immediate)};
    for (const value operand : f.operands(v)) {
      own.differs |= of[operand].differs;
      own.depends_on_data |= of[operand].depends_on_data;
    }
    // Each item has its own variables and private memory.
    if (ir::describe(in.op).effect == ir::effect::allocate) own.differs = true;
    if (ir::describe(in.op).effect == ir::effect::read) own.depends_on_data |= own.differs;
    // Only signed arithmetic is sure not to wrap.
    if (!own.differs || !ir::is_signed(in.type) || in.operand_count == 0) continue;
    const item_step& left = of[f.operand(v, 0)];
    if (in.op == opcode::cast && bounds[f.operand(v, 0)].within(interval::of(in.type)))
      own.follows_axis = left.follows_axis;
    if ((in.op == opcode::add || in.op == opcode::subtract) && !of[f.operand(v, 1)].differs)
      own.follows_axis = left.follows_axis;
    if (in.op == opcode::add && !left.differs) own.follows_axis = of[f.operand(v, 1)].follows_axis;
  }
  return of;
}

}  // namespace kerjit::jit
