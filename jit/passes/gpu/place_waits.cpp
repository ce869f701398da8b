#include <cstddef>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/describe.hpp"
#include "jit/analysis/signals.hpp"
#include "jit/passes/gpu/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

/// The bits of the wait mask that must have been honoured before `v`.
std::uint32_t needs(const ir::function& f, const origins& pointers, value v) {
  std::uint32_t bits = is_wide_fence(f, v) ? ~0U : 0U;
  for (const global_access& access : global_accesses_of(f, pointers, v))
    bits |= access.parameter >= 0 ? ir::wait_bit(access.parameter) : ~0U;
  return bits;
}

void release_if(ir::rewriter& out, ir::early_release moment) {
  if (out.original->metadata.uses.placed_release) return;
  const value asked =
      out.cast(ir::type::u32, out.argument(ir::type::u16, offsetof(ir::launch_values, release_early)));
  out.open_if(out.apply_number(opcode::equal, asked, moment));
  out.emit(opcode::release_dependents);
  out.close();
}

void wait_if(ir::rewriter& out, std::uint32_t bits) {
  const value mask = out.argument(ir::type::u32, offsetof(ir::launch_values, wait_mask));
  out.open_if(out.apply_number(opcode::not_equal, out.apply_number(opcode::bit_and, mask, bits), 0));
  out.emit(opcode::wait_for_predecessor);
  release_if(out, ir::release_after_wait);
  out.close();
}

}  // namespace

ir::function place_waits(const ir::function& f) {
  const origins pointers{f};
  const ir::region_map regions{f};
  std::uint32_t read = 0;
  std::uint32_t written = 0;
  for (std::size_t n = 0; n < f.metadata.parameters.size(); ++n) {
    if (f.metadata.parameters[n].read) read |= ir::wait_bit(n);
    if (f.metadata.parameters[n].written) written |= ir::wait_bit(n);
  }
  ir::rewriter out{f};
  release_if(out, ir::release_at_start);
  // For each open region, the bits that every path into it has honoured; last, those honoured by now.
  std::vector<std::uint32_t> honoured{0};
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    std::uint32_t needed = needs(f, pointers, v);
    // A tile's accesses are each under a test of their own, and would each get a wait.
    const bool guards_a_tile = f.metadata.index == ir::index_kind::tiles && f.metadata.tensor_maps.empty() &&
                               op == opcode::if_ && honoured.size() == 1;
    if (regions.outermost_loop[v] == v || guards_a_tile) {
      for (value inside = v; inside < regions.end[v]; ++inside) needed |= needs(f, pointers, inside);
    }
    // Each test costs a branch, and once all inputs are in reach there is little left to do early.
    if (needed != 0 && (read & ~(honoured.back() | needed)) == 0) needed |= written;
    if ((needed & ~honoured.back()) != 0) wait_if(out, needed & ~honoured.back());
    honoured.back() |= op == opcode::wait_for_predecessor ? ~0U : needed;
    // The first failure to be reported is the earliest launch's.
    const bool reports = op == opcode::atomic_cas && is_fault_record(f, pointers.of[f.operand(v, 0)].root);
    if (op == opcode::return_ || reports) out.emit(opcode::wait_for_predecessor);
    out.copy(v);
    if (op == opcode::else_ || op == opcode::end) honoured.pop_back();
    if (op == opcode::else_ || ir::opens_region(op)) honoured.push_back(honoured.back());
  }
  // So that this kernel's end implies its predecessor's.
  if (f.size() == 0 || f[f.size() - 1].op != opcode::return_) out.emit(opcode::wait_for_predecessor);
  return std::move(out.result);
}

}  // namespace kerjit::jit::passes
