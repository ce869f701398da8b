#include "jit/cpu/llvm/notify.hpp"

#include <array>
#include <bit>
#include <cstddef>

#include "jit/cpu/abi.hpp"
#include "jit/cpu/llvm/operations/vectors.hpp"

namespace kerjit::jit::cpu {

void emit_notify(const kernel_plan& plan, ir::value v, const instruction_emitter& values,
                 const surroundings& here, term& buffer) {
  code& c = *here.context.owner;
  const auto at = [&](term base, std::size_t bytes) {
    return offset(base, c.integer(64, static_cast<std::int64_t>(bytes)));
  };
  if (!buffer) buffer = c.slot(LLVMArrayType2(c.integer_type(64), sizeof(checks::notice_operands) / 8));

  checks::notice notice{.event = plan.function[v].as<checks::event>(),
                        .stride = 0,
                        .run_shift = 0,
                        .width = static_cast<std::uint16_t>(plan.packets.width),
                        .row_lanes = plan.packets.row_lanes};
  const std::span<const ir::value> operands = plan.function.operands(v);
  if (!operands.empty()) {
    const packet_value& first = values[operands[0]];
    if (!first.pattern.is_varying()) {
      notice.stride = first.pattern.stride;
      notice.run_shift = static_cast<std::uint16_t>(std::countr_zero(first.pattern.run));
    }
    for (std::size_t n = 0; n < first.parts.size(); ++n) c.store(first.parts[n], at(buffer, 8 * n), 8);
  }
  if (operands.size() > 1)
    c.store(values[operands[1]].vector(), at(buffer, offsetof(checks::notice_operands, second)), 8);

  const auto field = [&](std::size_t bytes) { return c.load(c.pointer_type(), at(here.context, bytes)); };
  c.call(field(offsetof(group_context, notify)),
         std::array{field(offsetof(group_context, listener)),
                    c.constant_bytes({reinterpret_cast<const char*>(&notice), sizeof notice}),
                    mask_bits(here.mask).resized(64, false), here.packet.resized(32, false), buffer});
}

}  // namespace kerjit::jit::cpu
