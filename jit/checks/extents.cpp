#include "jit/checks/extents.hpp"

#include <algorithm>
#include <cstddef>

#include "dsl/ir/reach.hpp"

namespace kerjit::jit::checks {

using ir::opcode;
using ir::value;
using enum ir::type;

void extents::follow(value v) {
  if (f_[v].op == opcode::write && f_[f_.operand(v, 0)].type == pointer) {
    const extent& variable = of_[f_.operand(v, 0)];
    const extent& given = of_[f_.operand(v, 1)];
    out_.write(variable.offset_bytes, given.offset_bytes);
    out_.write(variable.size_bytes, given.size_bytes);
  }
  if (f_[v].type != pointer) return;
  of_[v] = derive(v);
  alignment_[v] = derive_alignment(v);
}

const ir::parameter* extents::parameter_of(value v) const {
  const bool is_local = f_[v].op == opcode::address && f_[f_.operand(v, 0)].op == opcode::dynamic_memory;
  const ir::instruction& argument = f_[is_local ? f_.operand(v, 1) : v];
  const ir::parameter* whole =
      argument.op == opcode::argument ? ir::parameter_at(f_.metadata, argument.immediate) : nullptr;
  if (whole == nullptr) return nullptr;
  return (is_local ? whole->kind == ir::parameter_kind::local_span : whole->is_global_memory()) ? whole
                                                                                                : nullptr;
}

value extents::stated_size(const ir::parameter& memory) {
  static_assert(offsetof(ir::span_argument, size) == offsetof(ir::local_span_argument, size));
  return out_.argument(i64, memory.offset + offsetof(ir::span_argument, size));
}

/// Decodes what reach.hpp describes.
extent extents::reach_of(const ir::parameter& memory) {
  value before = out_.number(i64, 0);
  value size = stated_size(memory);
  if (memory.kind == ir::parameter_kind::pointer || memory.kind == ir::parameter_kind::mdspan) {
    const value is_inner = out_.apply_number(opcode::less, size, ir::least_unknown_reach);
    const auto field = [&](int shift) {
      return out_.apply_number(opcode::bit_and, out_.apply_number(opcode::shift_right, size, shift),
                               ir::reach_field_mask);
    };
    before = out_.emit(opcode::select, i64, {is_inner, field(ir::reach_field_bits), before});
    size = out_.emit(opcode::select, i64, {is_inner, out_.apply(opcode::add, before, field(0)), size});
  }
  return {out_.apply_number(opcode::multiply, before, memory.element_bytes),
          out_.apply_number(opcode::multiply, size, memory.element_bytes)};
}

extent extents::view_of(const ir::parameter& memory) {
  if (memory.kind == ir::parameter_kind::mdspan) {
    const extent reached = reach_of(memory);
    return {reached.offset_bytes, out_.apply_number(opcode::max, reached.size_bytes, 0)};
  }
  value size = stated_size(memory);
  if (memory.kind == ir::parameter_kind::pointer) {
    const value one = out_.number(i64, 1);
    const value unowned = out_.apply(opcode::max, out_.apply_number(opcode::bit_xor, size, -1), one);
    const value is_inner = out_.apply_number(opcode::less, size, ir::least_unknown_reach);
    size = out_.emit(opcode::select, i64,
                     {out_.apply_number(opcode::less, size, 0),
                      out_.emit(opcode::select, i64, {is_inner, one, unowned}), size});
  }
  return {out_.number(i64, 0), out_.apply_number(opcode::multiply, size, memory.element_bytes)};
}

extent extents::derive(value v) {
  const opcode op = f_[v].op;
  const auto from = [&](std::size_t n) { return of_[f_.operand(v, n)]; };
  if (const ir::parameter* whole = parameter_of(v)) return reach_of(*whole);
  if (op == opcode::variable) return {out_.emit(op, i64), out_.emit(op, i64)};
  if (op == opcode::read) return {out_.read(from(0).offset_bytes), out_.read(from(0).size_bytes)};
  if (op == opcode::assume_aligned || op == opcode::peer_address) return from(0);
  if (op == opcode::select) {
    const auto choose = [&](value extent::* part) {
      return out_.emit(op, i64, {out_.operand(v, 0), from(1).*part, from(2).*part});
    };
    return {choose(&extent::offset_bytes), choose(&extent::size_bytes)};
  }
  if (op != opcode::address) return {out_.number(i64, 0), size_of_root(v)};
  const value step = out_.apply_number(opcode::multiply, out_.cast(i64, out_.operand(v, 1)),
                                       static_cast<std::int64_t>(f_[v].immediate));
  return {out_.apply(opcode::add, from(0).offset_bytes, step), from(0).size_bytes};
}

value extents::size_of_root(value v) {
  const ir::instruction& in = f_[v];
  if (in.op == opcode::local_memory || in.op == opcode::private_memory) return out_.operand(v, 0);
  if (in.op == opcode::table) return out_.number(i64, std::ssize(f_.strings[in.immediate]));
  if (in.op == opcode::dynamic_memory)
    return out_.cast(i64, out_.argument(u32, offsetof(ir::launch_values, scratch_bytes)));
  return out_.number(i64, in.op == opcode::constant && in.immediate == 0 ? 0 : -1);
}

std::uint64_t extents::derive_alignment(value v) const {
  const ir::instruction& in = f_[v];
  const auto from = [&](std::size_t n) { return alignment_[f_.operand(v, n)]; };
  if (const ir::parameter* whole = parameter_of(v)) return whole->element_alignment;
  if (in.op == opcode::local_memory || in.op == opcode::private_memory)
    return in.as<ir::allocation>().alignment;
  if (in.op == opcode::dynamic_memory || in.op == opcode::table) return ir::max_alignment;
  if (in.op == opcode::assume_aligned) return std::max(from(0), in.immediate);
  if (in.op == opcode::peer_address) return from(0);
  if (in.op == opcode::select) return std::min(from(1), from(2));
  if (in.op != opcode::address) return 1;
  const std::uint64_t bits =
      from(0) | (in.immediate * static_cast<std::uint64_t>(f_.integer(f_.operand(v, 1)).value_or(1)));
  return bits & -bits;
}

}  // namespace kerjit::jit::checks
