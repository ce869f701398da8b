#include "jit/checks/addresses.hpp"

#include <fmt/core.h>

#include <cstddef>
#include <ranges>

namespace kerjit::jit::checks {

using ir::opcode;
using ir::value;
using enum ir::type;

namespace {

constexpr std::int64_t null_page_bytes = 4096;
/// Of addresses that are made of one another, as by `p++` in a host loop. Walking all of each would take
/// quadratic time.
constexpr int longest_walk = 64;

std::string out_of_bounds(const std::string& access) {
  return fmt::format("out-of-bounds {}: index \v, extent \v", access);
}

}  // namespace

void address_checks::before(value v) {
  const opcode op = f_[v].op;
  if (op == opcode::peer_address && out_.wants(bounds)) check_peer(v);
  if (op == opcode::assume_aligned && out_.wants(alignment))
    check_alignment(f_.operand(v, 0), f_[v].immediate, "pointer");
  if (!ir::accesses_memory(op)) return;
  const piece accessed{f_.operand(v, 0), out_.bytes_moved(v)};
  if (out_.wants(bounds) && !check_indices(v, accessed)) check_memory(v, accessed);
  if (out_.wants(alignment))
    check_alignment(accessed.start, f_[v].as<ir::access>().alignment, out_.describe_access(v));
  if (out_.wants(promises)) check_no_alias(v);
}

/// From a struct's member to the struct.
address_checks::piece address_checks::without_constant_offsets(piece accessed) const {
  for (int step = 0; step < longest_walk; ++step) {
    const value v = accessed.start;
    if (f_[v].op == opcode::address && f_[v].operand_count == 2 && !carries_bound(f_.operand(v, 0))) {
      const std::int64_t index = f_.integer(f_.operand(v, 1)).value_or(-1);
      if (index < 0 || index > INT32_MAX) return accessed;
      accessed.size_bytes += static_cast<std::uint64_t>(index) * f_[v].immediate;
    } else if (f_[v].op != opcode::assume_aligned && f_[v].op != opcode::peer_address) {
      return accessed;
    }
    accessed.start = f_.operand(v, 0);
  }
  return accessed;
}

/// Whether it is the address with which an mdspan or a subspan states a bound.
bool address_checks::carries_bound(value v) const {
  return f_[v].op == opcode::address && f_[v].immediate == 0 && f_[v].operand_count == 3;
}

/// Whether every index below the address's bound lies in the memory that its base starts.
bool address_checks::spans_its_memory(value address) const {
  const value base = f_.operand(address, 0);
  const value bound = f_.operand(address, 2);
  const std::uint64_t stride = f_[address].immediate;
  if (const ir::parameter* whole = extents_.parameter_of(base)) {
    return stride == whole->element_bytes && f_[bound].op == opcode::argument &&
           f_[bound].immediate == whole->offset + offsetof(ir::span_argument, size);
  }
  if (f_[base].op != opcode::local_memory && f_[base].op != opcode::private_memory) return false;
  const value bytes = f_.operand(base, 0);
  if (const auto count = f_.integer(bound))
    return f_.integer(bytes) == static_cast<std::int64_t>(*count * stride);
  return f_[bytes].op == opcode::multiply && f_.operand(bytes, 0) == bound &&
         f_.integer(f_.operand(bytes, 1)) == static_cast<std::int64_t>(stride);
}

/// Checks the subscripts that lead to the access, back to one with no bound: `&a[n]` may be the base of
/// `p[-1]`. Returns whether they prove it inside its memory.
bool address_checks::check_indices(value access, piece accessed) {
  std::vector<value> subscripts;
  bool is_proven = false;
  bool stays_inside = true;
  for (piece at = without_constant_offsets(accessed); f_[at.start].op == opcode::address;
       at = without_constant_offsets(at)) {
    if (std::ssize(subscripts) == longest_walk) break;
    const value v = at.start;
    const value base = f_.operand(v, 0);
    const bool has_bound = f_[v].operand_count == 3;
    if (!has_bound && !carries_bound(base)) break;
    if (has_bound) subscripts.push_back(v);
    if (carries_bound(v)) {
      const ir::instruction& bound = f_[f_.operand(v, 2)];
      const std::int32_t parameter = out_.pointers.of[v].parameter;
      const ir::parameter* view = parameter < 0 ? nullptr : &f_.metadata.parameters[parameter];
      stays_inside &= view != nullptr && view->kind == ir::parameter_kind::mdspan &&
                      at.size_bytes <= view->element_bytes && bound.op == opcode::argument &&
                      ir::parameter_around(f_.metadata, bound.immediate) == view;
      is_proven = stays_inside && extents_.parameter_of(base) == view;
    } else if (has_bound) {
      stays_inside &= at.size_bytes <= f_[v].immediate;
      is_proven = stays_inside && spans_its_memory(v);
      const auto count = f_.integer(f_.operand(v, 2));
      stays_inside &= count.has_value();
      at.size_bytes = static_cast<std::uint64_t>(count.value_or(0)) * f_[v].immediate;
    }
    at.start = base;
  }
  for (const value v : std::views::reverse(subscripts)) check_index(access, v);
  return is_proven;
}

void address_checks::check_index(value access, value address) {
  if (!out_.is_open_question(fact::index_below, f_.operand(address, 1), f_.operand(address, 2))) return;
  const value index = out_.cast(i64, out_.operand(address, 1));
  const value bound = out_.operand(address, 2);
  const ir::instruction& given = f_[f_.operand(address, 2)];
  const ir::parameter* whole =
      given.op == opcode::argument ? ir::parameter_around(f_.metadata, given.immediate) : nullptr;
  // As unsigned numbers, one comparison tests both ends. A bound that the user computed may be negative.
  const value limit =
      whole != nullptr && whole->is_global_memory() ? bound : out_.apply_number(opcode::max, bound, 0);
  out_.fail_if(out_.apply_as(u64, opcode::less_equal, limit, index),
               out_of_bounds(out_.describe_access(access)), [&] { return std::vector{index, bound}; });
}

void address_checks::check_memory(value access, piece accessed) {
  // One check for a struct's members leaves them free to merge into a wide access.
  const piece around = without_constant_offsets(accessed);
  if (f_[around.start].op == opcode::address && around.size_bytes <= f_[around.start].immediate)
    accessed = {around.start, f_[around.start].immediate};
  if (!out_.is_open_question(fact::inside_memory, accessed.start, accessed.size_bytes)) return;

  const origin& from = out_.pointers.of[accessed.start];
  if (from.root == ir::no_value || (from.space == memory_space::global && from.parameter < 0)) {
    out_.fail_if(
        out_.apply_number(opcode::less, out_.bit_cast(u64, out_.became[accessed.start]), null_page_bytes),
        out_.describe_access(access) + " through a null pointer");
  }
  const extent memory = extents_.of(accessed.start);
  const auto moved = static_cast<std::int64_t>(accessed.size_bytes);
  const value last = out_.apply_number(opcode::subtract, memory.size_bytes, moved);
  const value is_beyond = out_.apply(opcode::less, last, memory.offset_bytes);
  const value is_outside = out_.either(out_.apply_number(opcode::less, memory.offset_bytes, 0), is_beyond);
  const value is_known = out_.apply(opcode::less_equal, out_.number(i64, 0), memory.size_bytes);
  out_.fail_if(out_.both(is_known, is_outside), out_of_bounds(out_.describe_access(access)), [&] {
    return std::vector{out_.apply_number(opcode::divide, memory.offset_bytes, moved),
                       out_.apply_number(opcode::divide, memory.size_bytes, moved)};
  });
}

void address_checks::check_alignment(value v, std::uint64_t wanted, const std::string& subject) {
  if (extents_.alignment_of(v) >= wanted) return;
  if (f_[v].op == opcode::address && f_[v].operand_count == 2 && f_[v].immediate == 1 &&
      f_.integer(f_.operand(v, 1)).value_or(1) % wanted == 0)
    v = f_.operand(v, 0);
  if (!out_.is_open_question(fact::aligned, v, wanted)) return;
  for (std::uint64_t less = wanted / 2; less > 1; less /= 2) out_.is_open_question(fact::aligned, v, less);

  // An array's own start is as aligned as the compiler needs it to be.
  const value root = out_.pointers.of[v].root;
  const bool in_array = root != ir::no_value && f_[root].op == opcode::private_memory;
  const value bits = in_array ? extents_.of(v).offset_bytes : out_.bit_cast(u64, out_.became[v]);
  const value excess = out_.apply_number(opcode::bit_and, bits, static_cast<std::int64_t>(wanted - 1));
  out_.fail_if(out_.apply_number(opcode::not_equal, excess, 0),
               fmt::format("misaligned {}: the address is \v bytes past a multiple of {}", subject, wanted),
               [&] { return std::vector{excess}; });
}

void address_checks::check_no_alias(value access) {
  const value v = f_.operand(access, 0);
  const std::vector<ir::parameter>& parameters = f_.metadata.parameters;
  const std::int32_t own = out_.pointers.of[v].parameter;
  for (std::int32_t other = 0; own >= 0 && other < std::ssize(parameters); ++other) {
    const ir::parameter& promised = parameters[other];
    if (other == own || !promised.no_alias || !(promised.read || promised.written) ||
        !(promised.written || parameters[own].written) || !out_.is_open_question(fact::not_aliased, v, other))
      continue;
    const extent view = extents_.view_of(promised);
    const value offset = out_.cast(u64, view.offset_bytes);
    const value start =
        out_.apply(opcode::subtract, out_.bit_cast(u64, out_.argument(pointer, promised.offset)), offset);
    const value distance = out_.apply(opcode::subtract, out_.bit_cast(u64, out_.became[v]), start);
    out_.fail_if(
        out_.apply(opcode::less, distance, out_.cast(u64, view.size_bytes)),
        fmt::format("false assume_no_alias: this {} reaches index \v of argument {}",
                    out_.describe_access(access), other + 1),
        [&] { return std::vector{out_.apply_number(opcode::divide, distance, promised.element_bytes)}; });
  }
}

void address_checks::check_peer(value v) {
  value peers = out_.number(i32, 1);
  for (std::uint32_t axis = 0; axis < f_.metadata.rank; ++axis)
    peers = out_.apply(opcode::multiply, peers, out_.emit(opcode::cluster_size, i32, {}, axis));
  const value rank = out_.operand(v, 1);
  out_.fail_if(out_.apply_as(u32, opcode::less_equal, peers, rank), out_of_bounds("peer in the cluster"),
               [&] { return std::vector{rank, peers}; });
}

}  // namespace kerjit::jit::checks
