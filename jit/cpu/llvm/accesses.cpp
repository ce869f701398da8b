// The memory instructions, and the forms of index that they look for.
#include <cstddef>

#include "jit/cpu/abi.hpp"
#include "jit/cpu/llvm/instructions.hpp"
#include "jit/cpu/llvm/operations/memory.hpp"
#include "jit/cpu/llvm/operations/vectors.hpp"

namespace kerjit::jit::cpu {

using ir::opcode;
using ir::type;
using ir::value;

/// The index, before it was widened, by which varying pointers lie from one base; else `no_value`.
value instruction_emitter::index_behind(value pointer) const {
  if (f_[pointer].op != opcode::address || !operand(pointer, 0).is_uniform() || values_[pointer].is_uniform())
    return ir::no_value;
  const value index = f_.operand(pointer, 1);
  const bool was_widened =
      f_[index].op == opcode::cast && f_[index].type == type::i64 && is_integer(operand(index, 0).type);
  return was_widened ? f_.operand(index, 0) : index;
}

/// `base[id ^ distance]`, as in a butterfly or a swizzle, is a whole run of elements in another order.
std::optional<instruction_emitter::reordering> instruction_emitter::as_reordered_run(value pointer,
                                                                                     type element) const {
  const value index = index_behind(pointer);
  if (index == ir::no_value || f_[index].op != opcode::bit_xor || !values_[pointer].pattern.is_varying() ||
      f_[pointer].immediate != size_of(element) || size_of(element) < 4) {
    return std::nullopt;
  }
  const std::size_t uniform_side = operand(index, 0).is_uniform() ? 0 : 1;
  const packet_value& distance = operand(index, uniform_side);
  const packet_value& id = operand(index, 1 - uniform_side);
  const std::uint32_t width = id.width;
  if (!distance.is_uniform() || !id.has_runs() || id.pattern.run != width || id.pattern.stride != 1 ||
      (1U << id.pattern.zero_bits) < width) {
    return std::nullopt;
  }
  const term within = distance.parts[0] & distance.parts[0].like(width - 1);
  const term first = to_lead(id.scalar_at(0) ^ distance.parts[0] ^ within, id.type);
  packet_value run{{.run = width, .stride = size_of(element)}, type::pointer, width, {}};
  run.parts.push_back(offset(operand(pointer, 0).compact(), first, size_of(element)));
  const term order = lane_numbers(c_, 32, width) ^ within.resized(32, false);
  return reordering{run, order};
}

term instruction_emitter::access(value v) {
  const bool loads = f_[v].op == opcode::load;
  const type element = ir::moved_type(f_, v);
  const auto transfer = [&](const packet_value& pointers, term values, term mask) {
    if (loads) return load_lanes(f_[v], pointers, mask);
    const term streams =
        context_field(offsetof(group_context, streams), c_.integer_type(8)).resized(1, false);
    store_lanes(f_[v], element, pointers, values, mask, streams);
    return term{};
  };
  const term values = loads ? term{} : operand(v, 1).compact();
  const std::optional<reordering> run = as_reordered_run(f_.operand(v, 0), element);
  if (!run) return transfer(operand(v, 0), values, here_.mask);

  // The order is its own inverse.
  const auto reordered = [&](term t) {
    return t && t.lanes() != 0 && !t.is_all_ones() ? shuffle(t, run->order) : t;
  };
  const term flags = reordered(here_.mask.resized(32, true));
  return reordered(transfer(run->pointers, reordered(values), compare("slt", flags, flags.like(0))));
}

term instruction_emitter::atomic(value v) {
  std::vector<term> operands = compact_operands(v);
  indexing by;
  const value pointer = f_.operand(v, 0);
  if (const value index = index_behind(pointer); index != ir::no_value && f_[index].type == type::i32) {
    by = {operand(pointer, 0).compact(), f_[pointer].immediate};
    operands[0] = values_[index].vector();
  }
  return atomic_lanes(f_[v], by, operands, here_.mask, uses_[v] != 0);
}

}  // namespace kerjit::jit::cpu
