#include <fmt/core.h>

#include "dsl/ir/builder.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

std::array<std::uint32_t, 3> required_shape(const ir::function& f) {
  std::array<std::uint32_t, 3> shape = f.metadata.declared.work_group_size;
  const ir::region_map regions{f};
  for (const value v : f.values()) {
    if (f[v].op != opcode::require_local_size) continue;
    const std::int64_t size = f.integer(f.operand(v, 0)).value_or(0);
    if (regions.parent[v] != ir::no_value || size < 1) {
      refuse(f, errc::invalid,
             fmt::format("at {}, require_work_group_size needs positive sizes that only depend on constant "
                         "parameters, outside any branch or loop",
                         f.where(v)));
    }
    std::uint32_t& declared = shape.at(f[v].immediate);
    if (declared != 0 && declared != size) {
      refuse(f, errc::invalid,
             fmt::format("at {}, it requires a work-group size of {}, and elsewhere of {}", f.where(v), size,
                         declared));
    }
    declared = static_cast<std::uint32_t>(size);
    for (std::size_t axis = f.metadata.rank; axis < 3; ++axis) shape.at(axis) = 1;
  }
  return shape;
}

}  // namespace

ir::function fix_launch_shape(const ir::function& f, const launch_facts& facts) {
  ir::rewriter out{f};
  const std::array<std::uint32_t, 3> required = out.result.metadata.declared.work_group_size =
      required_shape(f);
  return out.rewrite([&](value v) {
    const ir::instruction& in = f[v];
    if (in.op == opcode::require_local_size) return ir::no_value;
    if (in.op == opcode::global_offset && facts.small && !facts.has_offset) return out.number(in.type, 0);
    if (in.op != opcode::local_size && in.op != opcode::local_id) return out.copy(v);
    const std::uint32_t launched = in.immediate < f.metadata.rank ? facts.local_size.at(in.immediate) : 1;
    const std::uint32_t size = launched != 0 ? launched : required.at(in.immediate);
    if (in.op == opcode::local_size && size != 0) return out.number(in.type, size);
    return size == 1 ? out.number(in.type, 0) : out.copy(v);
  });
}

}  // namespace kerjit::jit::passes
