#include <cstddef>
#include <utility>

#include "dsl/ir/builder.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

void report_fault(ir::builder& out, std::uint64_t message, std::span<const value> shown) {
  using enum ir::type;
  const value record = out.argument(pointer, offsetof(ir::launch_values, fault_record));
  const auto store = [&](std::size_t offset, value x) {
    const ir::access how{.alignment = static_cast<std::uint16_t>(ir::size_of(out.type_of(x)))};
    out.emit(opcode::store, none, {out.offset_bytes(record, static_cast<std::int64_t>(offset)), x},
             ir::encode(how));
  };
  const value claimed = out.emit(opcode::atomic_cas, u32, {record, out.number(u32, 0), out.number(u32, 1)},
                                 ir::encode(ir::access{.alignment = 4}));
  out.open_if(out.apply_number(opcode::equal, claimed, 0));
  store(offsetof(ir::fault_record, kernel_token),
        out.argument(u32, offsetof(ir::launch_values, kernel_token)));
  store(offsetof(ir::fault_record, message), out.emit(opcode::constant, u64, {}, message));
  for (std::size_t axis = 0; axis < out.result.metadata.rank; ++axis) {
    const value first_id = out.emit(opcode::global_offset, i64, {}, axis);
    store(offsetof(ir::fault_record, global_id) + (8 * axis),
          out.apply(opcode::add, out.emit(opcode::global_id, i64, {}, axis), first_id));
  }
  std::size_t offset = offsetof(ir::fault_record, values);
  for (const value x : shown) store(std::exchange(offset, offset + 8), x);
  out.close();
}

ir::function lower_faults(const ir::function& f) {
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    if (f[v].op != opcode::fault) return out.copy(v);
    report_fault(out, f[v].immediate, out.operands(v));
    // A root barrier would wait for a returned item for ever.
    return f.metadata.uses.root_barrier ? ir::no_value : out.emit(opcode::return_);
  });
}

}  // namespace kerjit::jit::passes
