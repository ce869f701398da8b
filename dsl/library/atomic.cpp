#include <kerjit/dsl/atomic.hpp>
#include <kerjit/dsl/control.hpp>

#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit {
namespace detail {
namespace {

using ir::opcode;

/// A load cannot release and a store cannot acquire: each keeps the half of the order that applies to it.
memory_order order_for(opcode op, memory_order order) {
  const bool loads = op == opcode::atomic_load;
  if (!loads && op != opcode::atomic_store) return order;
  const memory_order own_half = loads ? memory_order::acquire : memory_order::release;
  if (order == memory_order::acq_rel) return own_half;
  return order == own_half || order == memory_order::seq_cst ? order : memory_order::relaxed;
}

/// No device has an atomic fmin or fmax.
handle update_by_exchange(opcode update, ir::type type, handle address, handle operand, memory_order order,
                          memory_scope scope) {
  const ir::type bits = ir::unsigned_of_size(ir::size_of(type));
  handle seen = atomic(opcode::atomic_load, bits, address, {}, memory_order::relaxed, scope);
  var<bool> retry;
  KJ_DO_WHILE(retry) {
    const handle wanted = compute(update, type, {emit(opcode::bit_cast, type, {seen}), operand});
    const handle found = atomic(opcode::atomic_cas, bits, address,
                                {seen, emit(opcode::bit_cast, bits, {wanted})}, order, scope);
    retry = var<bool>{compute(opcode::not_equal, bits, {found, seen})};
    assign(seen, found);
  }
  return emit(opcode::bit_cast, type, {seen});
}

}  // namespace

handle atomic(opcode op, ir::type type, handle address, std::initializer_list<handle> operands,
              memory_order order, memory_scope scope) {
  if (ir::is_float(type) && (op == opcode::atomic_min || op == opcode::atomic_max)) {
    return update_by_exchange(op == opcode::atomic_min ? opcode::min : opcode::max, type, address,
                              convert(type, *operands.begin()), order, scope);
  }
  const ir::type moved =
      ir::is_float(type) && op != opcode::atomic_add ? ir::unsigned_of_size(ir::size_of(type)) : type;
  std::vector<handle> all{address};
  for (const handle operand : operands) all.push_back(emit(opcode::bit_cast, moved, {operand}));
  const ir::access how{.alignment = static_cast<std::uint16_t>(ir::size_of(type)),
                       .order = order_for(op, order),
                       .scope = scope};
  const bool has_result = op != opcode::atomic_store;
  const handle old = emit(op, has_result ? moved : ir::type::none, list<const handle>{all.data(), all.size()},
                          ir::encode(how));
  return has_result ? emit(opcode::bit_cast, type, {old}) : old;
}

}  // namespace detail

void atomic_fence(memory_order order, memory_scope scope, detail::site where) {
  detail::locate(where);
  if (order == memory_order::relaxed) return;
  detail::emit(ir::opcode::fence, ir::type::none, {}, ir::encode(ir::access{.order = order, .scope = scope}));
}

}  // namespace kerjit
