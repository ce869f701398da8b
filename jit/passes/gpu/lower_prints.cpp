#include <bit>
#include <cstddef>

#include "dsl/ir/builder.hpp"
#include "dsl/ir/print_log.hpp"
#include "jit/passes/gpu/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::print_log;
using ir::value;
using enum ir::type;

namespace {

std::uint64_t word_access(memory_order order = memory_order::relaxed,
                          memory_scope scope = memory_scope::device) {
  return ir::encode(ir::access{.alignment = 8, .order = order, .scope = scope});
}

value add_to(ir::builder& out, value record, std::int64_t offset, std::int64_t amount) {
  return out.emit(opcode::atomic_add, u64, {out.offset_bytes(record, offset), out.number(u64, amount)},
                  word_access());
}

void write_line(ir::rewriter& out, value print, value log, value start) {
  const auto word = [&](std::int64_t n) {
    const value index =
        out.apply_number(opcode::bit_and, out.apply_number(opcode::add, start, n), print_log::capacity - 1);
    return out.emit(opcode::address, pointer, {out.offset_bytes(log, offsetof(print_log, ring)), index}, 8);
  };
  std::uint32_t count = 0;
  for (const value x : out.operands(print)) {
    const value bits = out.type_of(x) == f64 ? out.bit_cast(u64, x) : out.cast(u64, x);
    out.emit(opcode::store, none, {word(++count), bits}, word_access());
  }
  const print_log::heading without_token{static_cast<std::uint32_t>((*out.original)[print].immediate), count,
                                         0};
  const value token = out.cast(u64, out.argument(u32, offsetof(ir::launch_values, kernel_token)));
  const value heading = out.apply_number(opcode::bit_or, out.apply_number(opcode::shift_left, token, 32),
                                         std::bit_cast<std::int64_t>(without_token));
  out.emit(opcode::atomic_store, none, {word(0), heading},
           word_access(memory_order::release, memory_scope::system));
}

void log_line(ir::rewriter& out, value print) {
  const std::int64_t words = 1 + (*out.original)[print].operand_count;
  const value record = out.argument(pointer, offsetof(ir::launch_values, fault_record));
  const value log =
      out.emit(opcode::load, pointer, {out.offset_bytes(record, offsetof(ir::queue_record, print_log))},
               word_access());
  const value wanted = add_to(out, log, offsetof(print_log, wanted), words);
  const value freed = out.emit(opcode::atomic_load, u64, {out.offset_bytes(log, offsetof(print_log, freed))},
                               word_access(memory_order::acquire, memory_scope::system));
  const value limit = out.apply_number(opcode::add, freed, print_log::capacity);
  out.open_if(out.apply(opcode::less_equal, out.apply_number(opcode::add, wanted, words), limit));
  write_line(out, print, log, add_to(out, log, offsetof(print_log, placed), words));
  out.emit(opcode::else_);
  add_to(out, log, offsetof(print_log, wanted), -words);
  add_to(out, record, offsetof(ir::queue_record, lost_lines), 1);
  out.close();
}

}  // namespace

ir::function lower_prints(const ir::function& f) {
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    if (f[v].op != opcode::print) return out.copy(v);
    log_line(out, v);
    return ir::no_value;
  });
}

}  // namespace kerjit::jit::passes
