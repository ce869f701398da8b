#include "jit/cpu/leading_accesses.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <set>

#include "jit/cpu/lane_pattern.hpp"
#include "jit/cpu/packets.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::opcode;
using ir::value;

/// In rows and in planes.
constexpr std::int64_t farthest_neighbour = 8;

/// A value for some item, for the one in the next row, and for the one in the next plane.
using samples = std::array<std::uint64_t, 3>;

bool moves(const samples& x) { return x[0] != x[1] || x[0] != x[2]; }

/// Away from the edges, a clamp is its moving side.
std::optional<std::uint64_t> sample(const ir::function& f, value v, std::span<const samples> of,
                                    std::size_t n) {
  const std::span<const value> operands = f.operands(v);
  const auto x = [&](std::size_t k) { return of[operands[k]][n]; };
  const opcode op = f[v].op;
  if (op == opcode::constant) return f.integer(v);
  if (op == opcode::cast || op == opcode::assume_aligned) return x(0);
  if (op == opcode::add) return x(0) + x(1);
  if (op == opcode::subtract) return x(0) - x(1);
  if (op == opcode::negate) return -x(0);
  if (op == opcode::multiply) return x(0) * x(1);
  if (op == opcode::shift_left) return x(0) << (x(1) % 64);
  if (op == opcode::modulo && x(1) != 0) return x(0) % x(1);
  if (op == opcode::address) return x(0) + (x(1) * f[v].immediate);
  if (op == opcode::min || op == opcode::max) return x(moves(of[operands[1]]) ? 1 : 0);
  if (op == opcode::select) return x(moves(of[operands[1]]) ? 1 : 2);
  return std::nullopt;
}

/// With arbitrary numbers for the ids, the arguments and whatever else is not known.
std::vector<samples> sample_all(const ir::function& f) {
  // NOLINTNEXTLINE(cert-msc32-c, cert-msc51-cpp, bugprone-random-generator-seed): code must not vary.
  std::mt19937 arbitrary{1};
  std::vector<samples> all(f.size());
  for (const value v : f.values()) {
    const std::uint64_t unknown = arbitrary();
    const bool follows = std::ranges::any_of(f.operands(v), [&](value x) { return moves(all[x]); });
    for (std::size_t n = 0; n < 3; ++n) {
      const bool is_next = n != 0 && (follows || (f[v].op == opcode::group_id && f[v].immediate == n));
      all[v][n] = sample(f, v, all, n).value_or(unknown + (is_next ? 1 : 0));
    }
  }
  return all;
}

bool holds_near(const std::set<std::uint64_t>& addresses, std::uint64_t address) {
  constexpr std::uint64_t reach = 2 * cache_line_bytes;
  const auto found = addresses.lower_bound(address - reach);
  return found != addresses.end() && *found - (address - reach) <= 2 * reach;
}

/// An access that lies some rows or planes further on has been here already.
bool trails(const std::set<std::uint64_t>& addresses, const samples& own) {
  for (std::int64_t planes = 0; planes <= (own[2] != own[0] ? farthest_neighbour : 0); ++planes) {
    for (std::int64_t rows = planes == 0 ? 1 : -farthest_neighbour; rows <= farthest_neighbour; ++rows) {
      if (holds_near(addresses, own[0] + (rows * (own[1] - own[0])) + (planes * (own[2] - own[0]))))
        return true;
    }
  }
  return false;
}

}  // namespace

std::vector<value> find_leading_accesses(const ir::function& f, std::span<const row_step> steps) {
  const std::vector<samples> all = sample_all(f);
  std::set<std::uint64_t> addresses;
  std::vector<value> found;
  for (const value v : f.values()) {
    if (!ir::accesses_memory(f[v].op)) continue;
    const value address = f.operand(v, 0);
    const std::int64_t step = steps[address].step.value_or(0);
    if (step <= 0 || step > widest_step * size_of(ir::moved_type(f, v))) continue;
    if (!holds_near(addresses, all[address][0])) found.push_back(v);
    addresses.insert(all[address][0]);
  }
  if (f.metadata.rank > 1)
    std::erase_if(found, [&](value v) { return trails(addresses, all[f.operand(v, 0)]); });
  return found;
}

}  // namespace kerjit::jit::cpu
