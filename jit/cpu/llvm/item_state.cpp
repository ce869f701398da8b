#include "jit/cpu/llvm/item_state.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "jit/cpu/llvm/operations/vectors.hpp"

namespace kerjit::jit::cpu {

void item_state::move(ir::value begin, ir::value end, bool saving) {
  if (plan_.packets.count == 1) return;
  const ir::function& f = plan_.function;
  std::set<ir::value> variables;
  for (ir::value v = begin; v < end; ++v) {
    if (f[v].op != ir::opcode::write && (saving || f[v].op != ir::opcode::read)) continue;
    const ir::value variable = f.operand(v, 0);
    if (variable < begin && f[variable].op != ir::opcode::group_variable) variables.insert(variable);
  }
  for (const ir::value variable : variables) move_variable(variable, saving);
}

void item_state::move_variable(ir::value variable, bool saving) {
  code& c = *here_.memory.owner;
  const packet_value& slots = values_[variable];
  LLVMTypeRef part = slots.part_types(c).front();
  const term example = c.zero(part);
  const bool is_mask = example.element_bits() == 1;
  const std::uint64_t part_bytes = is_mask ? 8 : std::max(example.lanes(), 1U) * example.element_bits() / 8;
  const std::uint64_t packet_bytes = part_bytes * slots.parts.size();
  const auto [place, is_new] = places_.try_emplace(variable, end_bytes_);
  if (is_new) end_bytes_ = ir::round_up(end_bytes_ + (packet_bytes * plan_.packets.count), ir::max_alignment);

  const auto alignment = static_cast<unsigned>(std::min<std::uint64_t>(part_bytes, ir::max_alignment));
  for (std::uint64_t bytes = place->second; const term& slot : slots.parts) {
    const term home = offset(offset(here_.memory, c.integer(64, static_cast<std::int64_t>(bytes))),
                             here_.packet, packet_bytes);
    bytes += part_bytes;
    if (saving) {
      const term held = c.load(part, slot);
      c.store(is_mask ? mask_bits(held).resized(64, false) : held, home, alignment);
    } else if (is_mask) {
      c.store(mask_from_bits(c.load(c.integer_type(64), home), example.lanes()), slot);
    } else {
      c.store(c.load(part, home, alignment), slot);
    }
  }
}

}  // namespace kerjit::jit::cpu
