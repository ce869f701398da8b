#include "jit/cpu/row_prefetcher.hpp"

#include <algorithm>
#include <cstddef>

#include "jit/cpu/leading_accesses.hpp"
#include "jit/cpu/packets.hpp"

namespace kerjit::jit::cpu {

using ir::opcode;
using ir::type;
using ir::value;

row_prefetcher::row_prefetcher(ir::rewriter& out, std::span<const row_step> steps, std::uint32_t width)
    : out_{out}, steps_{steps}, width_{width} {
  for (const value access : find_leading_accesses(*out.original, steps)) targets_[access] = ir::no_value;
}

std::int64_t row_prefetcher::step_of(value access) const {
  return steps_[out_.original->operand(access, 0)].step.value_or(0);
}

void row_prefetcher::mark_addresses(std::vector<bool>& wanted) const {
  for (const auto& [access, target] : targets_) wanted[out_.original->operand(access, 0)] = true;
}

void row_prefetcher::aim(spell& from, value start) {
  if (targets_.empty()) return;
  std::int64_t item_bytes = 0;
  for (const auto& [access, target] : targets_) item_bytes += step_of(access);
  const bool has_rows = out_.original->metadata.rank > 1;
  // The processor follows one long row by itself, and asking far ahead of it costs a tenth of the bandwidth.
  const std::int64_t items_ahead = std::max(2 * width_, prefetched_bytes / (has_rows ? 1 : 4) / item_bytes);

  const value row_items =
      out_.cast(type::u32, out_.argument(type::i64, offsetof(ir::launch_values, global_size)));
  const value is_short =
      out_.apply(opcode::less, row_items, out_.number(type::u32, has_rows ? 2 * items_ahead : 0));
  const value covering =
      out_.apply(opcode::divide, out_.apply_number(opcode::add, row_items, items_ahead - 1), row_items);
  const value none = out_.number(type::i64, 0);
  const std::vector<value> later =
      from.rows_later(out_.emit(opcode::select, type::i64, {is_short, out_.cast(type::i64, covering), none}));
  const value along =
      out_.emit(opcode::select, type::i64, {is_short, none, out_.number(type::i64, items_ahead)});
  const value items = out_.cast(type::u64, out_.apply(opcode::subtract, along, out_.cast(type::i64, start)));
  for (auto& [access, target] : targets_) {
    const value first = out_.bit_cast(type::u64, later[out_.original->operand(access, 0)]);
    target = out_.apply(opcode::add, first, out_.apply_number(opcode::multiply, items, step_of(access)));
  }
}

void row_prefetcher::prefetch_for(value access, value first) {
  const auto found = targets_.find(access);
  if (found == targets_.end()) return;
  const value address =
      out_.apply(opcode::add, found->second,
                 out_.apply_number(opcode::multiply, out_.cast(type::u64, first), step_of(access)));
  for (std::int64_t line = 0; line < step_of(access) * width_; line += cache_line_bytes)
    out_.emit(opcode::prefetch, type::none, {out_.apply_number(opcode::add, address, line)});
}

}  // namespace kerjit::jit::cpu
