#include "dsl/trace/root_slots.hpp"

#include <algorithm>

#include "dsl/ir/builder.hpp"
#include "dsl/ir/limits.hpp"

namespace kerjit::trace {

using ir::opcode;

ir::function place_root_slots(ir::function f) {
  std::uint32_t slot_bytes = 0;
  for (const ir::instruction& in : f.instructions) {
    if (in.op == opcode::root_slots) slot_bytes = std::max<std::uint32_t>(slot_bytes, in.immediate);
  }
  if (slot_bytes == 0) return f;

  const ir::parameter slots{.kind = ir::parameter_kind::root_slots,
                            .offset = static_cast<std::uint32_t>(ir::round_up(f.metadata.argument_bytes, 8)),
                            .size_bytes = sizeof(ir::span_argument),
                            .element_bytes = slot_bytes,
                            .element_alignment = 1};
  f.metadata.parameters.push_back(slots);
  f.metadata.argument_bytes = slots.offset + slots.size_bytes;

  ir::rewriter out{f};
  const ir::value half = out.variable(out.number(ir::type::i32, 0));
  return out.rewrite([&](ir::value v) {
    if (f[v].op != opcode::root_slots) return out.copy(v);
    const ir::value turn = out.apply_number(opcode::bit_xor, out.read(half), 1);
    out.write(half, turn);
    return out.emit(opcode::address, ir::type::pointer, {out.argument(ir::type::pointer, slots.offset), turn},
                    ir::limits::root_groups * slot_bytes);
  });
}

}  // namespace kerjit::trace
