#include "jit/cpu/worth_vectorising.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace kerjit::jit::cpu {
namespace {

using ir::opcode;
using ir::value;

constexpr double assumed_trips = 8;
constexpr double largest_weight = 1e9;
/// The share of a vector's lanes that are active in a loop of uneven length.
constexpr double uneven_occupancy = 0.5;
/// The estimates are rough, and vector code has the better best case.
constexpr double needed_gain = 1.25;

/// Rough cycles per item.
struct cost {
  double scalar = 0;
  double vector = 0;
};

cost cost_of(const ir::function& f, const lane_patterns& patterns, value v) {
  const ir::operation& row = ir::describe(f[v].op);
  if (row.has(ir::flag::costless)) return {};
  if (row.op == opcode::load || row.op == opcode::store) {
    const lane_pattern& address = patterns.of[f.operand(v, 0)];
    const bool is_scattered =
        address.run == 1 ||
        std::abs(address.stride) > widest_step * std::int64_t{size_of(ir::moved_type(f, v))};
    return {0.5, !is_scattered ? 0.1 : row.op == opcode::load ? 1.75 : 3};
  }
  // A branch that parts lanes is one that a processor often mispredicts.
  if (row.op == opcode::if_ && patterns.diverges[v]) return {2, 0.2};
  // Most moduli are constants, which take a few instructions.
  if (row.has(ir::flag::routine) && row.op != opcode::modulo) return {8, 0.5};
  return {0.2, 0.03};
}

}  // namespace

bool worth_vectorising(const ir::function& f, const lane_patterns& patterns) {
  struct region {
    double weight = 1;
    double occupancy = 1;
  };
  std::vector<region> open(1);
  cost total;
  bool has_uneven_loop = false;
  for (const value v : f.values()) {
    region here = open.back();
    const cost each = cost_of(f, patterns, v);
    total.scalar += each.scalar * here.weight;
    total.vector += each.vector * here.weight / here.occupancy;
    if (f[v].op == opcode::loop) {
      here = {std::min(here.weight * assumed_trips, largest_weight),
              patterns.diverges[v] ? uneven_occupancy : here.occupancy};
      has_uneven_loop = has_uneven_loop || patterns.diverges[v];
    }
    if (ir::opens_region(f[v].op)) open.push_back(here);
    if (f[v].op == opcode::end) open.pop_back();
  }
  return !has_uneven_loop || total.vector < needed_gain * total.scalar;
}

}  // namespace kerjit::jit::cpu
