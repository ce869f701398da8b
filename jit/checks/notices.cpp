#include "jit/checks/notices.hpp"

#include <cstddef>

#include "jit/checks/spins.hpp"

namespace kerjit::jit::checks {

using ir::opcode;
using ir::value;

namespace {

bool has_half(const ir::instruction& in, happening half) {
  if (!ir::is_atomic(in.op) && in.op != opcode::fence) return false;
  const bool acquires = half == happening::acquire;
  const memory_order order = in.as<ir::access>().order;
  return (in.op == opcode::fence || (acquires ? ir::reads_memory(in.op) : ir::writes_memory(in.op))) &&
         (order >= memory_order::acq_rel ||
          order == (acquires ? memory_order::acquire : memory_order::release));
}

bool exchanges(opcode op) { return ir::describe(op).effect == ir::effect::converge; }

}  // namespace

notices::notices(instrumenter& out)
    : out_{out},
      f_{*out.original},
      sharing_{out},
      // No item of a kernel with a root barrier can give up.
      spins_{out.wants(groups | unwritten) && !f_.metadata.uses.root_barrier ? find_spins(f_, out.regions)
                                                                             : std::vector<bool>(f_.size())},
      watches_memory_{out.wants(races | unwritten | promises) ||
                      (out.wants(groups) && f_.metadata.uses.clusters)} {
  for (const ir::instruction& in : f_.instructions) {
    counts_lanes_ |= out.wants(groups) && (exchanges(in.op) || in.op == opcode::barrier);
    acquires_ |= has_half(in, happening::acquire);
  }
}

void notices::start() {
  if (counts_lanes_) out_.notify({.what = happening::start});
}

void notices::retire() {
  if (counts_lanes_) out_.notify({.what = happening::retire});
}

void notices::before(value v) {
  const opcode op = f_[v].op;
  if (op == opcode::return_) retire();
  if (op == opcode::loop && spins_[v]) out_.notify({.what = happening::spin});
  if (counts_lanes_ && exchanges(op)) out_.notify({.what = happening::exchange});
  if (!watches_memory_) return;
  if (op == opcode::wait_for_predecessor) out_.notify({.what = happening::wait});
  notify_order(v, happening::release);
  if (sharing_.of[v] == exposure::full) notify_access(v);
  if (sharing_.of[v] == exposure::if_aliased) {
    // The CPU has no dependency waits, so the checker has this mask for the parameters that it must see.
    const value mask = out_.argument(ir::type::u32, offsetof(ir::launch_values, wait_mask));
    const std::uint32_t bit = ir::wait_bit(out_.pointers.of[f_.operand(v, 0)].parameter);
    out_.open_if(out_.apply_number(opcode::not_equal, out_.apply_number(opcode::bit_and, mask, bit), 0));
    notify_access(v);
    out_.close();
  }
}

void notices::after(value v) {
  const opcode op = f_[v].op;
  if (op == opcode::barrier && (watches_memory_ || counts_lanes_))
    out_.notify({.what = happening::barrier, .how = static_cast<std::uint8_t>(f_[v].immediate)});
  if (is_poll(v)) {
    const value bits = out_.bit_cast(ir::unsigned_of_size(ir::size_of(f_[v].type)), out_.became[v]);
    out_.notify({.what = happening::poll}, {out_.operand(v, 0), out_.cast(ir::type::i64, bits)});
  }
  if (!watches_memory_) return;
  if (sharing_.of[v] == exposure::unwritten && out_.wants(unwritten)) notify_if_unwritten(v);
  if (acquires_ && ir::is_atomic(op) && ir::reads_memory(op) && sharing_.of[v] == exposure::full)
    out_.notify({.what = happening::observe}, {out_.operand(v, 0)});
  notify_order(v, happening::acquire);
}

void notices::notify_access(value v) {
  const opcode op = f_[v].op;
  unsigned how = ir::writes_memory(op) ? writes : 0;
  if (!ir::reads_memory(op)) how |= overwrites;
  if (ir::is_atomic(op)) how |= atomic;
  if (ir::is_atomic(op) && f_[v].as<ir::access>().scope <= memory_scope::work_group) how |= group_scope;
  out_.notify({.what = happening::access,
               .how = static_cast<std::uint8_t>(how),
               .size_bytes = static_cast<std::uint8_t>(out_.bytes_moved(v)),
               .local_shift = static_cast<std::uint8_t>(sharing_.local_shift),
               .global_shift = static_cast<std::uint8_t>(sharing_.global_shift)},
              {out_.operand(v, 0)});
}

void notices::notify_order(value v, happening half) {
  if (has_half(f_[v], half))
    out_.notify({.what = half, .how = static_cast<std::uint8_t>(f_[v].as<ir::access>().scope)});
}

void notices::notify_if_unwritten(value v) {
  // A bool's load keeps too little of its byte to tell.
  if (f_[v].type == ir::type::boolean) return notify_access(v);
  const std::uint32_t size_bytes = out_.bytes_moved(v);
  const value bits = out_.bit_cast(ir::unsigned_of_size(size_bytes), out_.became[v]);
  const std::uint64_t pattern = 0x0101'0101'0101'0101U * unwritten_byte >> (64 - (8 * size_bytes));
  out_.open_if(out_.apply_number(opcode::equal, size_bytes < 4 ? out_.cast(ir::type::u32, bits) : bits,
                                 static_cast<std::int64_t>(pattern)));
  notify_access(v);
  out_.close();
}

}  // namespace kerjit::jit::checks
