// The memory instructions, and the forms of index that they look for.
#include <algorithm>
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

/// Whether it grows by the same amount from each lane to the next, as in a column, if all lanes are active.
bool instruction_emitter::is_evenly_spaced(value v, int depth) const {
  const packet_value& own = values_[v];
  if (!own.pattern.is_varying())
    return own.is_uniform() || (own.pattern.run == own.width && own.pattern.exact);
  const opcode op = f_[v].op;
  const bool widens = op == opcode::cast && f_[v].type == type::i64 && operand(v, 0).type == type::i32;
  const bool scales = op == opcode::multiply && (operand(v, 0).is_uniform() || operand(v, 1).is_uniform());
  const bool is_linear =
      widens || op == opcode::address || (is_signed(f_[v].type) && (scales || op == opcode::add));
  return depth > 0 && is_linear &&
         std::ranges::all_of(f_.operands(v), [&](value x) { return is_evenly_spaced(x, depth - 1); });
}

/// One lane of such a value, in the form of a lead.
term instruction_emitter::spaced_at(value v, std::uint32_t lane) {
  if (!values_[v].pattern.is_varying()) return values_[v].wide_at(lane);
  const term a = spaced_at(f_.operand(v, 0), lane);
  if (f_[v].op == opcode::cast) return a;
  const term b = spaced_at(f_.operand(v, 1), lane);
  if (f_[v].op == opcode::address) return offset(a, b, f_[v].immediate);
  return f_[v].op == opcode::add ? a + b : a * b;
}

/// In a grid-stride loop: further along if the groups that make a trip together cover much, and else some
/// trips later.
term instruction_emitter::distance_in_trips(std::int64_t item_bytes) {
  const term step = here_.stride.step;
  const term groups = runs_all_groups_ ? here_.run_length : step.like(1);
  const term covered = groups * step.like(item_bytes * plan_.packets.count * plan_.packets.width);
  const term wanted = step.like(stream_bytes_);
  const term trips = binary("udiv", wanted + covered - step.like(1), covered);
  return select(compare("slt", wanted + wanted, covered), wanted, trips * step * step.like(item_bytes));
}

/// How far ahead the access is to prefetch, if at all.
term instruction_emitter::prefetch_distance(value v, const packet_value& pointers) {
  const bool loads = f_[v].op == opcode::load;
  const type element = ir::moved_type(f_, v);
  const bool is_range = f_.metadata.index == ir::index_kind::range;
  if (is_range && !runs_all_groups_ && !has_loop_)
    return fills_lines(f_[v], pointers, element) ? c_.integer(64, stream_bytes_) : term{};
  if (!is_bulk(f_[v], pointers, element)) return {};
  if (here_.stride.step) return distance_in_trips(size_of(element));
  // `sweep_rows` has seen to all but the stores that it expects to bypass the caches.
  if (is_range && runs_all_groups_)
    return !loads && f_[v].as<ir::access>().hint == cache_hint::streaming ? c_.integer(64, stream_bytes_)
                                                                          : term{};
  // The next packet will want what follows, but only once this one has run its loops or waited for its
  // gathers.
  return loads ? c_.integer(64, std::int64_t{size_of(element)} * pointers.width) : term{};
}

term instruction_emitter::access(value v) {
  const bool loads = f_[v].op == opcode::load;
  const type element = ir::moved_type(f_, v);
  constexpr int longest_subscript = 8;
  // A gather takes its addresses out of a vector one by one.
  if (const value pointer = f_.operand(v, 0); loads && values_[pointer].pattern.is_varying() &&
                                              here_.mask.is_all_ones() &&
                                              is_evenly_spaced(pointer, longest_subscript))
    return load_evenly_spaced(f_[v], spaced_at(pointer, 0), spaced_at(pointer, 1), plan_.packets.width);
  const auto transfer = [&](const packet_value& pointers, term values, term mask) {
    const term ahead_bytes = prefetch_distance(v, pointers);
    if (loads && ahead_bytes) prefetch_packet(pointers, ahead_bytes);
    if (loads) return load_lanes(f_[v], pointers, mask);
    term streams = context_field(offsetof(group_context, streams), c_.integer_type(8)).resized(1, false);
    if (here_.stride.step) {
      streams = streams |
                compare("slt", context_field(offsetof(group_context, most_cached_items), c_.integer_type(64)),
                        here_.stride.end);
    }
    store_lanes(f_[v], element, pointers, values, mask,
                {streams, ahead_bytes, f_.metadata.index == ir::index_kind::range && f_.metadata.rank > 1});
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
