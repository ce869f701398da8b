#include "jit/fusion/splicer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <numeric>

#include "jit/fusion/affine_values.hpp"

namespace kerjit::jit::fusion {

using ir::opcode;
using ir::value;

splicer::splicer(ir::builder& out, const ir::function& from, std::span<const std::uint16_t> slots)
    : became(from.size(), ir::no_value),
      out_{out},
      from_{from},
      slots_{slots},
      is_affine_{find_affine_candidates(from)},
      is_constant_(from.size()),
      first_string_{static_cast<std::uint32_t>(out.result.strings.size())},
      first_location_{static_cast<std::uint32_t>(out.result.locations.size())} {
  std::ranges::copy(from.strings, std::back_inserter(out.result.strings));
  std::ranges::copy(from.locations, std::back_inserter(out.result.locations));
  // A variable, or a choice, counts if all of its values may turn out to.
  for (const value v : from.values()) {
    const opcode op = from[v].op;
    const std::span<const value> inputs = from.operands(v).subspan(op == opcode::select ? 1 : 0);
    const bool are_constant = std::ranges::all_of(inputs, [&](value x) { return is_constant_[x]; });
    if (op == opcode::write && !are_constant) is_constant_[inputs.front()] = false;
    is_constant_[v] = are_constant && op != opcode::argument && op != opcode::global_id;
  }
}

value splicer::emit(value v, std::span<const value> inputs, const std::vector<value>& names) {
  const ir::instruction& in = from_[v];
  std::uint64_t immediate = in.immediate;
  const ir::immediate_kind kind = ir::describe(in.op).immediate;
  if (kind == ir::immediate_kind::text) immediate += first_string_;
  if (const ir::parameter* own =
          kind == ir::immediate_kind::argument ? ir::parameter_around(from_.metadata, immediate) : nullptr) {
    const std::uint16_t slot = slots_[own - from_.metadata.parameters.data()];
    immediate = immediate - own->offset + out_.result.metadata.parameters[slot].offset;
  }
  std::vector<value> operands;
  for (const value x : inputs) operands.push_back(names[x]);
  out_.location = in.location != 0 ? first_location_ + in.location : 0;
  return out_.emit(in.op, in.type, operands, immediate);
}

value splicer::copy_address(value v) {
  std::vector<bool> is_needed(v + 1);
  is_needed[v] = true;
  // A bound that was loaded is left out.
  const auto inputs_of = [&](value x) {
    return from_[x].op == opcode::address && !is_affine_[from_.operands(x).back()]
               ? from_.operands(x).first(2)
               : from_.operands(x);
  };
  for (value x = v + 1; x-- > 0;) {
    for (const value input : is_needed[x] ? inputs_of(x) : std::span<const value>{}) is_needed[input] = true;
  }
  std::vector<value> own(v + 1);
  for (value x = 0; x <= v; ++x) {
    if (is_needed[x]) own[x] = emit(x, inputs_of(x), own);
  }
  return own[v];
}

value splicer::handed_over(value v) {
  const ir::type type = from_[v].type;
  if (!is_constant_[v] || !ir::is_float(type)) return became[v];
  const ir::type bits = ir::unsigned_of_size(ir::size_of(type));
  // No fused launch has scratch.
  const value zero = out_.argument(ir::type::u32, offsetof(ir::launch_values, scratch_bytes));
  const value hidden = out_.apply_as(bits == ir::type::u64 ? bits : ir::type::u32, opcode::bit_xor,
                                     out_.bit_cast(bits, became[v]), zero);
  return out_.bit_cast(type, out_.cast(bits, hidden));
}

void append_parameter(ir::metadata& kernel, ir::parameter added) {
  added.offset = kernel.argument_bytes;
  added.no_alias = false;
  kernel.argument_bytes += static_cast<std::uint32_t>(ir::round_up(added.size_bytes, 8));
  kernel.parameters.push_back(added);
}

std::vector<std::uint16_t> take_in(ir::metadata& kernel, const ir::metadata& guest, bool guest_runs_first) {
  std::vector<std::uint16_t> slots(guest.parameters.size());
  std::iota(slots.begin(), slots.end(), static_cast<std::uint16_t>(kernel.parameters.size()));
  for (const ir::parameter& each : guest.parameters) append_parameter(kernel, each);
  std::array<std::string_view, 2> names{kernel.name, guest.name};
  if (guest_runs_first) std::ranges::reverse(names);
  kernel.name = joined_name(names);
  kernel.declared.contraction = false;
  return slots;
}

std::string joined_name(std::span<const std::string_view> names) {
  constexpr std::size_t longest = 60;
  std::string text;
  for (auto next = names.begin(); next != names.end();) {
    if (text.size() > longest) return fmt::format("{} + {} more", text, names.end() - next);
    const auto end = std::find_if(next, names.end(), [&](std::string_view other) { return other != *next; });
    text += fmt::format("{}{}", next == names.begin() ? "" : " + ", *next);
    if (end - next > 1) text += fmt::format(" x{}", end - next);
    next = end;
  }
  return text;
}

}  // namespace kerjit::jit::fusion
