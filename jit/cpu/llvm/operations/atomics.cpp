#include <kerjit/error.hpp>

#include <array>
#include <string>
#include <vector>

#include "jit/cpu/llvm/operations/arithmetic.hpp"
#include "jit/cpu/llvm/operations/memory.hpp"
#include "jit/cpu/llvm/operations/vectors.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::opcode;

/// A read-modify-write, as an atomic instruction, as a scalar operation and across a vector.
struct update {
  LLVMAtomicRMWBinOp instruction;
  opcode combine;
  std::string_view reduction;
  std::int64_t identity;
};

update describe_update(opcode op, ir::type t) {
  const std::int64_t highest = size_of(t) == 4 ? INT32_MAX : INT64_MAX;
  if (op == opcode::atomic_and) return {LLVMAtomicRMWBinOpAnd, opcode::bit_and, "and", -1};
  if (op == opcode::atomic_or) return {LLVMAtomicRMWBinOpOr, opcode::bit_or, "or", 0};
  if (op == opcode::atomic_xor) return {LLVMAtomicRMWBinOpXor, opcode::bit_xor, "xor", 0};
  if (op == opcode::atomic_min) {
    return is_signed(t) ? update{LLVMAtomicRMWBinOpMin, opcode::min, "smin", highest}
                        : update{LLVMAtomicRMWBinOpUMin, opcode::min, "umin", -1};
  }
  if (op == opcode::atomic_max) {
    return is_signed(t) ? update{LLVMAtomicRMWBinOpMax, opcode::max, "smax", ~highest}
                        : update{LLVMAtomicRMWBinOpUMax, opcode::max, "umax", 0};
  }
  if (op != opcode::atomic_add)
    throw error{errc::internal, "the CPU back end cannot combine by " + std::string{ir::describe(op).name}};
  return {is_float(t) ? LLVMAtomicRMWBinOpFAdd : LLVMAtomicRMWBinOpAdd, opcode::add, "add", 0};
}

/// The group's own memory is reached by its own thread alone.
term unlocked(const ir::instruction& in, std::span<const term> x) {
  code& c = *x[0].owner;
  if (in.op == opcode::atomic_store) return c.store(x[1], x[0]);
  const term old = c.load(c.type_of(in.type), x[0]);
  if (in.op == opcode::atomic_load) return old;
  if (in.op == opcode::atomic_cas) {
    c.store(select(compare("eq", old, x[1]), x[2], old), x[0]);
  } else if (in.op == opcode::atomic_exchange) {
    c.store(x[1], x[0]);
  } else {
    c.store(scalar_operation(describe_update(in.op, in.type).combine, in.type, std::array{old, x[1]}), x[0]);
  }
  return old;
}

/// On x86 only a store's order changes the instruction; the strongest order also stops LLVM's reordering.
LLVMAtomicOrdering ordering_of(const ir::instruction& in) {
  const memory_order order = in.as<ir::access>().order;
  if (order == memory_order::relaxed) return LLVMAtomicOrderingMonotonic;
  return in.op == opcode::atomic_store && order != memory_order::seq_cst
             ? LLVMAtomicOrderingRelease
             : LLVMAtomicOrderingSequentiallyConsistent;
}

term compare_exchange(term pointer, term expected, term desired, LLVMAtomicOrdering order) {
  LLVMBuilderRef builder = pointer.owner->builder();
  LLVMValueRef outcome =
      LLVMBuildAtomicCmpXchg(builder, pointer.ref, expected.ref, desired.ref, order, order, 0);
  return pointer.owner->wrap(LLVMBuildExtractValue(builder, outcome, 0, ""));
}

bool needs_lock(const ir::instruction& in) { return in.as<ir::access>().scope >= memory_scope::device; }

term one_lane(const ir::instruction& in, std::span<const term> x) {
  if (!needs_lock(in)) return unlocked(in, x);
  code& c = *x[0].owner;
  const LLVMAtomicOrdering order = ordering_of(in);
  if (in.op == opcode::atomic_cas) return compare_exchange(x[0], x[1], x[2], order);
  if (in.op == opcode::atomic_load || in.op == opcode::atomic_store) {
    const term access = unlocked(in, x);
    LLVMSetOrdering(access.ref, order);
    return access;
  }
  const LLVMAtomicRMWBinOp instruction =
      in.op == opcode::atomic_exchange ? LLVMAtomicRMWBinOpXchg : describe_update(in.op, in.type).instruction;
  return c.wrap(LLVMBuildAtomicRMW(c.builder(), instruction, x[0].ref, x[1].ref, order, 0));
}

/// All lanes update one integer, which takes one instruction. Each lane's old value comes from a scan.
term combined(const ir::instruction& in, term pointer, term values, term mask, bool used) {
  code& c = *pointer.owner;
  const update kind = describe_update(in.op, in.type);
  const term identity = splat(values.like(kind.identity), mask.lanes());
  values = select(mask, splat(values, mask.lanes()), identity);
  const term total =
      c.intrinsic("llvm.vector.reduce." + std::string{kind.reduction}, {values.type()}, {values});
  const term old = one_lane(in, std::array{pointer, total});
  if (!used) return {};

  const int lanes = static_cast<int>(mask.lanes());
  const auto shifted = [&](term t, int by) {
    return permute(identity, t, lanes, [&](int k) { return lanes + k - by; });
  };
  term earlier = shifted(values, 1);
  for (int by = 1; by < lanes; by *= 2)
    earlier = scalar_operation(kind.combine, in.type, std::array{earlier, shifted(earlier, by)});
  return scalar_operation(kind.combine, in.type, std::array{splat(old, lanes), earlier});
}

/// All lanes add to one float: in lane order, with a rounding each, and in one exchange.
void add_in_order(const ir::instruction& in, term pointer, term values, term mask) {
  code& c = *pointer.owner;
  values = select(mask, splat(values, mask.lanes()), values.like_real(-0.0));
  LLVMBasicBlockRef attempt = c.new_block();
  LLVMBasicBlockRef done = c.new_block();
  c.jump(attempt);
  c.move_to(attempt);
  const term old = c.load(values.element(), pointer);
  LLVMSetOrdering(old.ref, LLVMAtomicOrderingMonotonic);
  const term sum = c.intrinsic("llvm.vector.reduce.fadd", {values.type()}, {old, values});
  c.branch(
      compare("eq", compare_exchange(pointer, old.as_bits(), sum.as_bits(), ordering_of(in)), old.as_bits()),
      done, attempt);
  c.move_to(done);
}

}  // namespace

term atomic_lanes(const ir::instruction& in, indexing by, std::span<const term> operands, term mask,
                  bool used) {
  code& c = *mask.owner;
  if (operands[0].lanes() == 0) {
    if (in.op == opcode::atomic_load) return one_lane(in, operands);
    const bool is_update =
        ir::reads_memory(in.op) && in.op != opcode::atomic_exchange && in.op != opcode::atomic_cas;
    if (is_update && !is_float(in.type)) return combined(in, operands[0], operands[1], mask, used);
    if (is_update && !used && needs_lock(in)) {
      add_in_order(in, operands[0], operands[1], mask);
      return {};
    }
  }
  const auto one_by_one = [&](term active) {
    return for_each_lane(active, operands, used ? c.zero(mask.with_element(c.type_of(in.type))) : term{},
                         [&](std::span<const term> lane) {
                           std::vector x(lane.begin(), lane.end());
                           if (by.base) x[0] = offset(by.base, x[0], by.scale_bytes);
                           return one_lane(in, x);
                         });
  };
  if (mask.is_all_ones() || needs_lock(in)) return one_by_one(mask);
  // Looking for each next lane takes as long as a plain update.
  return c.choose(all_of(mask), [&] { return one_by_one(mask.like(1)); }, [&] { return one_by_one(mask); });
}

void fence(code& c, ir::access access) {
  // A cluster runs on one thread. CUDA code relies on any wider fence to order a store before a load.
  if (access.scope >= memory_scope::device && access.order != memory_order::relaxed) {
    LLVMBuildFence(c.builder(), LLVMAtomicOrderingSequentiallyConsistent, 0, "");
  }
}

}  // namespace kerjit::jit::cpu
