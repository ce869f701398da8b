#include <algorithm>
#include <map>
#include <unordered_map>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/offsets.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

struct slot {
  ir::type type;
  value variable = ir::no_value;
};
using slots = std::map<std::int64_t, slot>;

/// Whether a slot of one type can hold the other's bits.
bool is_compatible(ir::type a, ir::type b) {
  return a == b || (ir::size_of(a) == ir::size_of(b) && a != ir::type::boolean && b != ir::type::boolean);
}

bool tile(const slots& used, std::int64_t size_bytes) {
  std::int64_t next = 0;
  for (const auto& [offset, each] : used) {
    if (offset < next || offset > size_bytes) return false;
    next = offset + ir::size_of(each.type);
  }
  return next <= size_bytes;
}

/// The allocations that can be promoted, with their slots.
std::unordered_map<value, slots> find_slots(const ir::function& f,
                                            const std::vector<offset_pointer>& offsets) {
  std::unordered_map<value, slots> found;
  for (const value v : f.values()) {
    if (f[v].op == opcode::private_memory) found[v];
    const std::span<const value> operands = f.operands(v);
    for (std::size_t n = 0; n < operands.size(); ++n) {
      const offset_pointer& at = offsets[operands[n]];
      const auto allocation = found.find(at.base);
      if (allocation == found.end() || offsets[v].base == at.base) continue;
      const bool is_access = n == 0 && (f[v].op == opcode::load || f[v].op == opcode::store);
      if (!is_access ||
          !is_compatible(
              allocation->second.try_emplace(at.bytes, slot{ir::moved_type(f, v)}).first->second.type,
              ir::moved_type(f, v))) {
        found.erase(allocation);
      }
    }
  }
  std::erase_if(found, [&](const auto& each) {
    return !tile(each.second, f.integer(f.operand(each.first, 0)).value_or(0));
  });
  return found;
}

}  // namespace

ir::function promote_private_memory(const ir::function& f) {
  const std::vector<offset_pointer> offsets = find_offsets(f);
  std::unordered_map<value, slots> promoted = find_slots(f, offsets);
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    if (const auto allocation = promoted.find(v); allocation != promoted.end()) {
      for (auto& [offset, each] : allocation->second)
        each.variable = out.variable(out.emit(opcode::constant, each.type));
    }
    const bool is_access = f[v].op == opcode::load || f[v].op == opcode::store;
    const auto allocation = is_access ? promoted.find(offsets[f.operand(v, 0)].base) : promoted.end();
    if (allocation == promoted.end()) return out.copy(v);
    const value variable = allocation->second.at(offsets[f.operand(v, 0)].bytes).variable;
    if (f[v].op == opcode::load) return out.bit_cast(f[v].type, out.read(variable));
    out.write(variable, out.bit_cast(out.type_of(variable), out.operand(v, 1)));
    return ir::no_value;
  });
}

}  // namespace kerjit::jit::passes
