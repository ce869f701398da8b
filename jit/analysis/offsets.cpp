#include "jit/analysis/offsets.hpp"

#include <algorithm>
#include <bit>

namespace kerjit::jit {
namespace {

using ir::opcode;
using ir::value;

constexpr int enough_zeros = 4;

/// How many low bits of an integer or an address are known to be zero.
int low_zeros(const ir::function& f, value v, const std::vector<int>& zeros) {
  const ir::instruction& in = f[v];
  if (ir::is_float(in.type)) return 0;
  const auto of = [&](std::size_t n) { return zeros[f.operand(v, n)]; };
  if (in.op == opcode::constant) return std::countr_zero(in.immediate);
  if (in.op == opcode::cast && in.type != ir::type::boolean) return of(0);
  if (in.op == opcode::add || in.op == opcode::subtract) return std::min(of(0), of(1));
  if (in.op == opcode::multiply) return of(0) + of(1);
  if (in.op == opcode::bit_and) return std::max(of(0), of(1));
  if (in.op == opcode::shift_left)
    return of(0) + static_cast<int>(
                       std::clamp<std::int64_t>(f.integer(f.operand(v, 1)).value_or(0), 0, enough_zeros));
  if (in.op == opcode::address) return std::min(of(0), of(1) + std::countr_zero(in.immediate));
  if (in.op == opcode::assume_aligned) return std::max(of(0), std::countr_zero(in.immediate));
  if (in.op == opcode::local_memory || in.op == opcode::private_memory)
    return std::countr_zero(in.as<ir::allocation>().alignment);
  return in.op == opcode::dynamic_memory || in.op == opcode::table ? enough_zeros : 0;
}

/// Of an address. One that only carries a bound moves nothing, whatever its index.
std::optional<std::int64_t> constant_index(const ir::function& f, value v) {
  if (f[v].op != opcode::address) return std::nullopt;
  return f[v].immediate == 0 ? 0 : f.integer(f.operand(v, 1));
}

}  // namespace

std::vector<offset_pointer> find_offsets(const ir::function& f) {
  std::vector<int> zeros(f.size());
  std::vector<offset_pointer> offsets;
  offsets.reserve(f.size());
  for (const value v : f.values()) {
    zeros[v] = std::min(low_zeros(f, v, zeros), enough_zeros);
    offset_pointer found{v, 0, 1U << zeros[v]};
    if (const auto index = constant_index(f, v)) {
      found = offsets[f.operand(v, 0)];
      found.bytes = static_cast<std::int64_t>(found.bytes + (*index * f[v].immediate));
    }
    // A promise that adds nothing does not start a new base.
    if (f[v].op == opcode::assume_aligned && zeros[f.operand(v, 0)] == zeros[v])
      found = offsets[f.operand(v, 0)];
    offsets.push_back(found);
  }
  return offsets;
}

}  // namespace kerjit::jit
