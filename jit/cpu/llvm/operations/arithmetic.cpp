#include "jit/cpu/llvm/operations/arithmetic.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <string_view>

#include "jit/cpu/llvm/operations/math.hpp"
#include "jit/cpu/llvm/operations/vectors.hpp"

namespace kerjit::jit::cpu {
namespace {

/// The integer that every lane is known to hold, or 0.
std::int64_t constant_value(term t) {
  const term first = t.is_constant() && t.lanes() != 0 ? element_at(t, 0) : t;
  if (LLVMIsAConstantInt(first.ref) == nullptr || splat(first, t.lanes()).ref != t.ref) return 0;
  return LLVMConstIntGetSExtValue(first.ref);
}

/// For divisors that cannot trap. x86 has no vector division, but a double holds any 32-bit quotient closely
/// enough to truncate.
term plain_quotient(term a, term b, bool is_signed) {
  code& c = *a.owner;
  const std::int64_t known = constant_value(b);
  const bool by_multiplication =
      known != 0 && (a.element_bits() == 32 || std::has_single_bit(static_cast<std::uint64_t>(known)));
  const auto divide = [&](std::span<const term> x) {
    return binary(is_signed ? "sdiv" : "udiv", x[0], x[1]);
  };
  if (a.lanes() == 0 || by_multiplication) return divide(std::array{a, b});
  if (a.element_bits() == 32) {
    const LLVMOpcode widen = is_signed ? LLVMSIToFP : LLVMUIToFP;
    return (a.to(widen, c.float_type(64)) / b.to(widen, c.float_type(64)))
        .to(is_signed ? LLVMFPToSI : LLVMFPToUI, a.element());
  }
  return c.choose(
      all_of(compare("ule", a | b, a.like(INT32_MAX))),
      [&] { return plain_quotient(a.resized(32, true), b.resized(32, true), true).resized(64, false); },
      [&] {
        return for_each_lane(splat(c.integer(1, 1), a.lanes()),
                             std::array{a, known != 0 ? element_at(b, 0) : b}, a, divide);
      });
}

term quotient(term a, term b, bool is_signed) {
  if (constant_value(b) > 0) return plain_quotient(a, b, is_signed);
  // Dividing by 0, or by -1 if signed, gives the same as multiplying by it.
  const term traps = is_signed ? compare("ule", b + b.like(1), b.like(1)) : compare("eq", b, b.like(0));
  const term product = is_signed ? -a & b : a.like(0);
  return select(traps, product, plain_quotient(a, select(traps, b.like(1), b), is_signed));
}

term shift(std::string_view instruction, term a, term count) {
  const term widest = count.like(a.element_bits() - 1);
  // Unlike `llvm.umin`, a select of constants folds at once, so that a shuffle can see that its lanes are
  // known.
  const term fits = compare("ule", count, widest);
  if (instruction == "ashr") return binary(instruction, a, select(fits, count, widest));
  return select(fits, binary(instruction, a, count), a.like(0));
}

term high_product(term a, term b, bool is_signed) {
  const unsigned bits = a.element_bits();
  return ((a.resized(2 * bits, is_signed) * b.resized(2 * bits, is_signed)) >> static_cast<int>(bits))
      .resized(bits, false);
}

term integer_routine(std::string_view name, std::span<const term> x, bool is_signed) {
  const term no_poison = x[0].owner->integer(1, 0);
  if (name == "negate") return -x[0];
  if (name == "abs") return is_signed ? apply("llvm.abs", {x[0], no_poison}) : x[0];
  if (name == "countl_zero") return apply("llvm.ctlz", {x[0], no_poison});
  if (name == "divide") return quotient(x[0], x[1], is_signed);
  if (name == "modulo") return x[0] - (quotient(x[0], x[1], is_signed) * x[1]);
  if (name == "shift_left") return shift("shl", x[0], x[1]);
  if (name == "shift_right") return shift(is_signed ? "ashr" : "lshr", x[0], x[1]);
  if (name == "mul_hi") return high_product(x[0], x[1], is_signed);
  return binary(name, x[0], x[1]);
}

/// Ignores a NaN, and puts -0 below +0.
term extremum(std::span<const term> operands, bool larger) {
  const term a = operands[0];
  const term b = operands[1];
  if (a.owner->has(isa_level::avx512)) {
    // vrange does just that, but for signalling NaNs, which it makes quiet.
    const auto range = [&](term x, term y) { return avx512_call("range", {x, y}, larger ? 0b101 : 0b100); };
    return range(range(a, a), range(b, b));
  }
  const term either =
      select((larger ? compare("olt", b, a) : compare("olt", a, b)) | compare("uno", b, b), a, b);
  const term zero = larger ? a.as_bits() & b.as_bits() : a.as_bits() | b.as_bits();
  return select(compare("oeq", a, b), zero.as_float(), either);
}

/// Gives NaN if either is one, and puts -0 below +0.
term propagating_extremum(term a, term b, bool larger) {
  const term is_nan = compare("uno", a, b);
  if (a.owner->has(isa_level::avx512))
    return select(is_nan, a.like_real(NAN), avx512_call("range", {a, b}, larger ? 0b101 : 0b100));
  // One x86 instruction. The two orders differ only for zeros and NaN, and give one operand each.
  const auto pick = [&](term x, term y) {
    return select(larger ? compare("olt", y, x) : compare("olt", x, y), x, y).as_bits();
  };
  if (!larger) return (pick(a, b) | pick(b, a)).as_float();
  return ((pick(a, b) & pick(b, a)) | is_nan.resized(a.element_bits(), true)).as_float();
}

term float_routine(std::string_view name, std::span<const term> x) {
  if (name == "fneg") return -x[0];
  if (name == "fmin" || name == "fmax") return extremum(x, name == "fmax");
  if (name == "fminimum" || name == "fmaximum") return propagating_extremum(x[0], x[1], name == "fmaximum");
  if (name == "fadd" || name == "fsub" || name == "fmul" || name == "fdiv") return binary(name, x[0], x[1]);
  return math_function(name, x);
}

}  // namespace

term dot_bfloat16(std::span<const term> words) {
  code& c = *words[0].owner;
  LLVMAddTargetDependentFunctionAttr(LLVMGetBasicBlockParent(c.block()), "target-features", "+avx512bf16");
  LLVMTypeRef pairs = LLVMVectorType(LLVMBFloatTypeInContext(LLVMGetTypeContext(words[0].type())), 32);
  return by_register(words, [&](std::span<const term> x) {
    const auto halves = [&](term each) { return c.wrap(LLVMBuildBitCast(c.builder(), each.ref, pairs, "")); };
    return c.intrinsic("llvm.x86.avx512bf16.dpbf16ps.512", {}, {x[2].as_float(), halves(x[0]), halves(x[1])})
        .as_bits();
  });
}

term dot_bytes(std::span<const term> words, byte_range first, byte_range second) {
  using enum byte_range;
  if (second == below_128 && first != below_128)
    return dot_bytes(std::array{words[1], words[0], words[2]}, second, first);
  code& c = *words[0].owner;
  const auto parts = [&](term x, unsigned bits) {
    return c.wrap(LLVMBuildBitCast(c.builder(), x.ref,
                                   LLVMVectorType(c.integer_type(bits), x.lanes() * 32 / bits), ""));
  };
  const bool is_wide = c.has(isa_level::avx512);
  const auto add_pairs = [&](term a, term b) {
    return c.intrinsic(is_wide ? "llvm.x86.avx512.pmaddw.d.512" : "llvm.x86.avx2.pmadd.wd", {}, {a, b});
  };
  return by_register(words, [&](std::span<const term> x) {
    // This instruction saturates, which such bytes cannot make it do.
    if (first == below_128 && second != unsigned_bytes) {
      const term pairs = c.intrinsic(is_wide ? "llvm.x86.avx512.pmaddubs.w.512" : "llvm.x86.avx2.pmadd.ub.sw",
                                     {}, {parts(x[0], 8), parts(x[1], 8)});
      return x[2] + add_pairs(pairs, pairs.like(1));
    }
    const auto high = [](term halves, byte_range range) {
      return binary(range == signed_bytes ? "ashr" : "lshr", halves, halves.like(8));
    };
    const term a = parts(x[0], 16);
    const term b = parts(x[1], 16);
    return x[2] + add_pairs(high(a, first), high(b, second)) +
           add_pairs(high(a << 8, first), high(b << 8, second));
  });
}

term scalar_operation(ir::opcode op, ir::type operand_type, std::span<const term> operands,
                      bool may_approximate) {
  const ir::scalar_operation& row = *ir::describe(op).scalar;
  std::string_view name = is_float(operand_type) ? row.cpu_float : row.cpu_integer;
  if (const std::size_t bar = name.find('|'); bar != std::string_view::npos) {
    name = is_signed(operand_type) ? name.substr(0, bar) : name.substr(bar + 1);
  }
  if (may_approximate && operand_type == ir::type::f32) {
    if (const term fast = fast_function(name, operands)) return fast;
  }
  if (row.rule == ir::scalar_rule::compare) return compare(name, operands[0], operands[1]);
  if (name.starts_with("llvm.")) return operands[0].owner->intrinsic(name, {operands[0].type()}, operands);
  return is_float(operand_type) ? float_routine(name, operands)
                                : integer_routine(name, operands, is_signed(operand_type));
}

}  // namespace kerjit::jit::cpu
