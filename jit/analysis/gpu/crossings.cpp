#include "jit/analysis/gpu/crossings.hpp"

#include <algorithm>
#include <map>

#include "dsl/ir/rounding.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;
using ir::value;

/// For each value that crosses, the position after which its slot is free; 0 for the others.
std::vector<value> find_deaths(const ir::function& f, const piece_map& pieces) {
  const ir::region_map regions{f};
  std::vector<value> last_use(f.size());
  std::vector<bool> crosses(f.size());
  for (const value user : f.values()) {
    if (f[user].op == opcode::extract || f[user].op == opcode::leave) continue;
    const piece* const leaf = pieces.leaf_around(user);
    for (const value v : f.operands(user)) {
      if (is_fixed(f[v]) || is_fixed_address(f, v)) continue;
      const value birth = birth_of(f, v);
      if (pieces.owner[birth] != pieces.owner[user]) crosses[v] = true;
      // A leaf stores its variables late, and a loop comes back for what was made before it.
      value until = leaf != nullptr ? leaf->end : user;
      for (value loop = regions.loop_around[user]; loop != ir::no_value && loop > birth;
           loop = regions.loop_around[loop])
        until = std::max(until, regions.end[loop]);
      last_use[v] = std::max(last_use[v], until);
    }
  }
  for (const value v : f.values()) last_use[v] = crosses[v] ? last_use[v] : 0;
  return last_use;
}

}  // namespace

bool is_fixed(const ir::instruction& in) { return ir::describe(in.op).has(ir::flag::fixed); }

bool is_fixed_address(const ir::function& f, value v) {
  return f[v].op == opcode::address &&
         std::ranges::all_of(f.operands(v), [&](value x) { return is_fixed(f[x]); });
}

crossings::crossings(const ir::function& f, const piece_map& pieces) : slot(f.size(), no_slot) {
  const std::vector<value> death = find_deaths(f, pieces);
  std::multimap<value, value> by_birth;
  for (const value v : f.values()) {
    if (death[v] != 0) by_birth.emplace(birth_of(f, v), v);
  }
  /// For each size, the slots by the death of their latest holder.
  std::map<std::uint32_t, std::multimap<value, std::uint32_t>> held;
  for (const auto& [birth, v] : by_birth) {
    const std::uint32_t size = ir::size_of(f[v].type);
    auto& slots = held[size];
    if (!slots.empty() && slots.begin()->first < birth) {
      slot[v] = slots.extract(slots.begin()).mapped();
    } else {
      slot[v] = ir::round_up(frame_bytes, size);
      frame_bytes = slot[v] + size;
    }
    slots.emplace(death[v], slot[v]);
  }
}

}  // namespace kerjit::jit
