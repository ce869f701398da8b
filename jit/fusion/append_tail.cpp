#include <algorithm>
#include <vector>

#include "jit/analysis/describe.hpp"
#include "jit/fusion/joining.hpp"
#include "jit/fusion/splicer.hpp"
#include "jit/passes/simplify/simplify.hpp"

namespace kerjit::jit::fusion {

using ir::opcode;
using ir::value;

std::optional<ir::function> append_tail(const ir::function& reduction, const link& tail,
                                        std::span<const std::uint8_t> are_result) {
  const origins pointers{reduction};
  std::vector<value> stores;
  for (const value v : reduction.values()) {
    if (global_access_of(reduction, pointers, v).parameter == 0) stores.push_back(v);
  }
  if (stores.size() != 1 || reduction[stores.front()].op != opcode::store) return std::nullopt;
  const value store = stores.front();
  const ir::type type = ir::moved_type(reduction, store);
  if (ir::size_of(type) != reduction.metadata.parameters.front().element_bytes) return std::nullopt;
  std::vector<bool> takes_result(tail.f.size());
  for (const link::access& each : tail.accesses) {
    if (are_result[each.parameter] == 0) continue;
    if (each.type != type) return std::nullopt;
    takes_result[each.at] = true;
  }

  ir::rewriter out{reduction};
  const std::vector<std::uint16_t> slots = take_in(out.result.metadata, tail.f.metadata, false);
  splicer from{out, tail.f, slots};
  return passes::simplify(out.rewrite([&](value v) {
    const value copied = out.copy(v);
    if (v != store) return copied;
    for (const value own : tail.f.values()) {
      const opcode op = tail.f[own].op;
      if (op == opcode::global_id || op == opcode::global_offset || op == opcode::global_size) {
        from.became[own] = out.number(tail.f[own].type, op == opcode::global_size ? 1 : 0);
      } else if (takes_result[own]) {
        from.became[own] = out.became[reduction.operand(store, 1)];
      } else {
        from.copy(own);
      }
    }
    return copied;
  }));
}

}  // namespace kerjit::jit::fusion
