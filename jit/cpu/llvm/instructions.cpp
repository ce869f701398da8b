#include "jit/cpu/llvm/instructions.hpp"

#include <kerjit/error.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>

#include "dsl/ir/extension.hpp"
#include "jit/cpu/abi.hpp"
#include "jit/cpu/llvm/operations/arithmetic.hpp"
#include "jit/cpu/llvm/operations/memory.hpp"
#include "jit/cpu/llvm/operations/vectors.hpp"

namespace kerjit::jit::cpu {

using ir::opcode;
using ir::type;
using ir::value;

namespace {

byte_range range_of_bytes(const ir::function& f, value word, bool is_signed) {
  const auto clears_top_bits = [&](value mask) { return (f.integer(mask).value_or(-1) & 0x80808080) == 0; };
  if (f[word].op == opcode::bit_and && std::ranges::any_of(f.operands(word), clears_top_bits))
    return byte_range::below_128;
  return is_signed ? byte_range::signed_bytes : byte_range::unsigned_bytes;
}

term subword_on(const ir::function& f, value v, std::span<const term> x) {
  using enum ir::extension;
  const auto which = static_cast<ir::extension>(f[v].immediate);
  if (which == dot_bf16) return dot_bfloat16(x);
  return dot_bytes(x, range_of_bytes(f, f.operand(v, 0), which == dot_i8_u8 || which == dot_i8_i8),
                   range_of_bytes(f, f.operand(v, 1), which == dot_u8_i8 || which == dot_i8_i8));
}

}  // namespace

instruction_emitter::instruction_emitter(code& c, const kernel_plan& plan, const surroundings& here)
    : c_{c},
      plan_{plan},
      f_{plan.function},
      here_{here},
      uses_{ir::count_uses(f_)},
      values_(f_.size()),
      runs_all_groups_{ir::contains(f_, opcode::run_length)},
      has_loop_{ir::contains(f_, opcode::loop)} {
  const auto is_array = [](const ir::parameter& each) { return each.read || each.written; };
  stream_bytes_ =
      prefetched_bytes / std::max<std::int64_t>(std::ranges::count_if(f_.metadata.parameters, is_array), 2);
}

void instruction_emitter::emit(value v) {
  if (!here_.lines.empty()) LLVMSetCurrentDebugLocation2(c_.builder(), here_.lines[f_[v].location]);
  values_[v] = {plan_.patterns.of[v], f_[v].type, plan_.packets.width, {}};
  if (uses_[v] != 0 || !ir::only_gives_result(f_[v].op)) values_[v].parts = compute(v);
}

std::vector<term> instruction_emitter::compact_operands(value v) const {
  std::vector<term> terms;
  for (const value each : f_.operands(v)) terms.push_back(values_[each].compact());
  return terms;
}

// A new row in the operation table must be given a place here.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch"
std::vector<term> instruction_emitter::compute(value v) {
  using enum opcode;
  const ir::instruction& in = f_[v];
  const auto by_axis = [&](std::size_t offset_bytes) {
    return context_field(offset_bytes, c_.type_of(in.type), in.immediate);
  };
  switch (in.op) {
#define KJ_SCALAR(name, ...) case name:
#include <kerjit/dsl/operations.def>
    case cast:
    case bit_cast:
    case select:
    case subword:
    case address:
    case peer_address: return pure(v);
    case constant: return {constant_value(in)};
    case argument: return {argument_value(in)};
    case variable:
    case group_variable:
    case kept_result:
    case item_status:
    case read:
    case write: return variable_access(v);

    case private_area: return {here_.memory};
    case dynamic_memory: return {here_.dynamic_memory};
    case argument_memory: return {here_.arguments};
    case table: return {c_.constant_bytes(f_.strings[in.immediate])};
    case load:
    case store: return {access(v)};
    case atomic_load:
    case atomic_store:
    case atomic_exchange:
    case atomic_add:
    case atomic_min:
    case atomic_max:
    case atomic_and:
    case atomic_or:
    case atomic_xor:
    case atomic_cas: return {atomic(v)};
    case prefetch: prefetch_line(cpu::bit_cast(operand(v, 0).compact(), type::pointer)); return {};
    case fence: cpu::fence(c_, in.as<ir::access>()); return {};

    case packet: return {here_.packet};
    case run_length: return {here_.run_length};
    case packet_lane: return {c_.integer(64, 0)};
    case group_count: return {by_axis(offsetof(group_context, group_count))};
    case cluster_size: return {by_axis(offsetof(group_context, cluster_size))};
    case group_id: {
      const term first = by_axis(offsetof(group_context, group_id));
      return {in.immediate == 0 ? first + here_.group : first};
    }

    case shuffle: return {shuffle_lanes(v)};
    case ballot: return {mask_bits(here_.mask & operand(v, 0).compact()).resized(64, false)};
    case barrier:
      c_.call(context_field(offsetof(group_context, barrier), c_.pointer_type()),
              std::array{here_.context, c_.integer(32, static_cast<std::int64_t>(in.immediate))});
      return {};
    case notify: notify_checker(v); return {};
    case print:
      print_lanes(v);
      return {};

      // clang-format off
    // Control flow, which is control.cpp's.
    case if_: case else_: case loop: case block: case phase: case end: case leave: case drop_out: case return_:
    // What the planner replaces.
    case assume_aligned: case local_memory: case private_memory:
    case local_id: case local_size: case lane: case sub_group_id:
    // What lowering replaces or refuses.
    case extract: case inline_ptx: case pure_ptx: case wait_for_predecessor: case release_dependents:
    case match: case shared_address: case has_extension:
    case specialization: case global_id: case global_size: case global_offset: case sub_group_size:
    case cuda_arch: case may_have_returned: case require_local_size: case fault: case root_slots:
    case partial_index: case combine: case intrinsic: case tile_of: case tile_ids: case tile_load:
    case tile_store: case tile_product: case reduce_rows: case reduce_columns: case tile_transpose:
    case tile_part: case cluster_sum:
      break;
      // clang-format on
  }
  throw error{errc::internal, "the CPU back end was given " + std::string{ir::describe(in.op).name}};
}
#pragma GCC diagnostic pop

term instruction_emitter::context_field(std::size_t offset_bytes, LLVMTypeRef t, std::uint64_t index) {
  const std::uint64_t bytes = offset_bytes + (index * c_.zero(t).element_bits() / 8);
  return c_.load(t, offset(here_.context, c_.integer(64, static_cast<std::int64_t>(bytes))));
}

term instruction_emitter::constant_value(const ir::instruction& in) {
  // LLVM searches its whole pool for each constant, so later ones are built in a register.
  constexpr std::uint32_t most_pooled = 4096;
  const unsigned bits = 8 * size_of(in.type);
  const auto immediate = static_cast<std::int64_t>(in.immediate);
  const bool is_pooled = in.type == type::boolean || ++constants_ <= most_pooled;
  return bit_cast(is_pooled ? c_.integer(bits, immediate)
                            : c_.opaque(c_.integer(64, immediate), "=r,0").resized(bits, false),
                  in.type);
}

term instruction_emitter::argument_value(const ir::instruction& in) {
  LLVMTypeRef stored = c_.type_of(in.type == type::boolean ? type::u8 : in.type);
  const term place = offset(here_.arguments, c_.integer(64, static_cast<std::int64_t>(in.immediate)));
  return bit_cast(c_.load(stored, place, 1), in.type);
}

std::vector<term> instruction_emitter::pure(value v) {
  const packet_value& result = values_[v];
  if (result.has_runs()) {
    std::vector<term> leads;
    for (std::uint32_t lane = 0; lane < result.width; lane += result.pattern.run)
      leads.push_back(lead_at(v, lane));
    return leads;
  }
  if (const term mask = lanes_below(v)) return {mask};

  // These take scalars beside vectors, which lets LLVM see a gather's base or a uniform choice.
  const bool mixes = f_[v].op == opcode::address || f_[v].op == opcode::select;
  std::vector<term> x;
  for (const value each : f_.operands(v)) {
    const packet_value& input = values_[each];
    if (result.is_uniform()) {
      x.push_back(input.pattern.is_varying() ? element_at(input.vector(), 0) : input.scalar_at(0));
    } else {
      x.push_back(mixes ? input.compact() : input.vector());
    }
  }
  return {splat(pure_on(v, x), result.is_uniform() ? 0 : result.width)};
}

term instruction_emitter::pure_on(value v, std::span<const term> x) {
  const ir::instruction& in = f_[v];
  const type from = operand(v, 0).type;
  if (in.op == opcode::cast) return cast(x[0], from, in.type);
  if (in.op == opcode::bit_cast) return bit_cast(x[0], in.type);
  if (in.op == opcode::subword) return subword_on(f_, v, x);
  if (in.op == opcode::select) return select(x[0], x[1], x[2]);
  if (in.op == opcode::address) return offset(x[0], to_lead(x[1], operand(v, 1).type), in.immediate);
  if (in.op == opcode::peer_address) {
    const term ranks = x[1] - context_field(offsetof(group_context, cluster_rank), c_.integer_type(32));
    return offset(x[0], ranks.resized(64, true) *
                            context_field(offsetof(group_context, peer_stride_bytes), c_.integer_type(64)));
  }
  const term result = scalar_operation(in.op, from, x, in.immediate == ir::fast_math_allowed);
  // Only here does an active lane vouch that nothing overflows.
  if (is_signed_linear(in) && values_[v].is_uniform() && !here_.may_be_empty && !result.is_constant())
    LLVMSetNSW(result.ref, 1);
  return result;
}

term instruction_emitter::lead_at(value v, std::uint32_t lane) {
  const ir::instruction& in = f_[v];
  if (in.op == opcode::cast && size_of(in.type) == 8 && is_integer(operand(v, 0).type) &&
      in.type != type::pointer)
    return operand(v, 0).wide_at(lane);
  const bool in_64_bits = is_signed_linear(in) || in.op == opcode::address || in.op == opcode::select;
  std::vector<term> x;
  for (const value each : f_.operands(v)) {
    const packet_value& input = values_[each];
    x.push_back(in_64_bits && input.type != type::boolean ? input.wide_at(lane) : input.scalar_at(lane));
  }
  return to_lead(pure_on(v, x), in.type);
}

/// The mask of `id < bound` follows from one scalar, the number of lanes that pass.
term instruction_emitter::lanes_below(value v) {
  const opcode op = f_[v].op;
  if ((op != opcode::less && op != opcode::less_equal) || values_[v].is_uniform()) return {};
  const packet_value& id = operand(v, op == opcode::less ? 0 : 1);
  const packet_value& bound = operand(v, op == opcode::less ? 1 : 0);
  const bool counts_safely =
      id.type == type::i64 ? id.pattern.non_negative : id.type == type::i32 && id.pattern.exact;
  if (!counts_safely || !id.has_runs() || id.parts.size() != 1 || id.pattern.stride != 1 ||
      !bound.is_uniform()) {
    return {};
  }
  const term first = id.parts[0];
  // Unlike the intrinsics for min and max, these fold at once if their operands are constants.
  const term room = select(compare("slt", first, bound.wide_at(0)), bound.wide_at(0) - first, first.like(0));
  const term count = select(compare("ult", room, first.like(id.width)), room, first.like(id.width));
  const term below = first_lanes(count, id.width);
  return op == opcode::less ? below : ~below;
}

term instruction_emitter::shuffle_lanes(value v) {
  const packet_value& values = operand(v, 0);
  const packet_value& sources = operand(v, 1);
  if (values.is_uniform()) return values.parts[0];
  if (!sources.is_uniform()) return shuffle(values.vector(), sources.vector());
  return element_at(values.vector(), sources.parts[0] & sources.parts[0].like(values.width - 1));
}

std::vector<term> instruction_emitter::variable_access(value v) {
  const packet_value& variable = ir::is_variable(f_[v].op) ? values_[v] : operand(v, 0);
  const std::vector<LLVMTypeRef> types = variable.part_types(c_);
  std::vector<term> parts =
      f_[v].op == opcode::write ? operand(v, 1).parts_for(variable.pattern) : std::vector<term>(types.size());
  for (std::size_t n = 0; n < types.size(); ++n) {
    if (ir::is_variable(f_[v].op)) {
      parts[n] = c_.slot(types[n]);
      // Or LLVM would carry the last packet's value into the lanes that a masked write keeps.
      c_.store(c_.zero(types[n]), parts[n]);
    } else if (f_[v].op == opcode::read) {
      parts[n] = c_.load(types[n], variable.parts[n]);
    } else {
      if (plan_.patterns.diverges[v])
        parts[n] = select(here_.mask, parts[n], c_.load(types[n], variable.parts[n]));
      c_.store(parts[n], variable.parts[n]);
    }
  }
  return parts;
}

void instruction_emitter::print_lanes(value v) {
  const auto count = static_cast<std::int64_t>(f_[v].operand_count);
  const term words = c_.slot(LLVMArrayType2(c_.integer_type(64), count));
  const term format = c_.constant_bytes(f_.strings[f_[v].immediate]);
  const term write_line =
      c_.load(c_.pointer_type(), offset(here_.context, c_.integer(64, offsetof(group_context, print))));
  for_each_lane(here_.mask, compact_operands(v), {}, [&](std::span<const term> lane) {
    for (std::int64_t n = 0; n < count; ++n) {
      const term bits = lane[n].is_float() ? lane[n].as_bits() : lane[n].resized(64, false);
      c_.store(bits, offset(words, c_.integer(64, 8 * n)));
    }
    return c_.call(write_line, std::array{format, words, c_.integer(64, count)});
  });
}

}  // namespace kerjit::jit::cpu
