// The calls with which a checked kernel informs the runtime's checker.
#include <array>
#include <bit>
#include <cstddef>

#include "jit/cpu/abi.hpp"
#include "jit/cpu/llvm/instructions.hpp"
#include "jit/cpu/llvm/operations/vectors.hpp"

namespace kerjit::jit::cpu {

void instruction_emitter::notify_checker(ir::value v) {
  const auto at = [&](term base, std::size_t bytes) {
    return offset(base, c_.integer(64, static_cast<std::int64_t>(bytes)));
  };
  if (!notice_operands_)
    notice_operands_ = c_.slot(LLVMArrayType2(c_.integer_type(64), sizeof(checks::notice_operands) / 8));

  checks::notice notice{.event = f_[v].as<checks::event>(),
                        .stride = 0,
                        .run_shift = 0,
                        .width = static_cast<std::uint16_t>(plan_.packets.width),
                        .row_lanes = plan_.packets.row_lanes};
  const std::span<const ir::value> operands = f_.operands(v);
  if (!operands.empty()) {
    const packet_value& first = values_[operands[0]];
    if (!first.pattern.is_varying()) {
      notice.stride = first.pattern.stride;
      notice.run_shift = static_cast<std::uint16_t>(std::countr_zero(first.pattern.run));
    }
    for (std::size_t n = 0; n < first.parts.size(); ++n)
      c_.store(first.parts[n], at(notice_operands_, 8 * n), 8);
  }
  if (operands.size() > 1)
    c_.store(values_[operands[1]].vector(), at(notice_operands_, offsetof(checks::notice_operands, second)),
             8);

  const auto field = [&](std::size_t bytes) { return c_.load(c_.pointer_type(), at(here_.context, bytes)); };
  c_.call(field(offsetof(group_context, notify)),
          std::array{field(offsetof(group_context, listener)),
                     c_.constant_bytes({reinterpret_cast<const char*>(&notice), sizeof notice}),
                     mask_bits(here_.mask).resized(64, false), here_.packet.resized(32, false),
                     notice_operands_});
}

}  // namespace kerjit::jit::cpu
