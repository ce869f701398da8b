#include <algorithm>
#include <cmath>

#include "jit/cpu/llvm/operations/arithmetic.hpp"
#include "jit/cpu/llvm/operations/vectors.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::type;

constexpr std::int64_t float_infinity = 0x7f800000;
constexpr std::int64_t half_infinity = 0x7c00;
constexpr int extra_fraction_bits = 13;  ///< That a float has over a half.

term from_half(term bits) {
  code& c = *bits.owner;
  if (c.has(isa_level::avx2)) return bits.as_float().to(LLVMFPExt, c.float_type(32));
  const term wide = bits.resized(32, false);
  const term magnitude = wide & wide.like(0x7fff);
  const term shifted = (magnitude << extra_fraction_bits).as_float();
  const term finite = (shifted * shifted.like_real(0x1p112)).as_bits();
  const term special =
      select(compare("ult", magnitude, wide.like(half_infinity)), wide.like(0), wide.like(float_infinity));
  return (finite | special | ((wide ^ magnitude) << 16)).as_float();
}

/// Drops low bits, rounding to nearest even.
term rounded_shift(term bits, int count) {
  return (bits + bits.like((1 << (count - 1)) - 1) + ((bits >> count) & bits.like(1))) >> count;
}

term to_half(term x) {
  code& c = *x.owner;
  if (c.has(isa_level::avx2)) return x.to(LLVMFPTrunc, c.float_type(16)).as_bits();
  const term magnitude = apply("llvm.fabs", {x});
  const term bits = magnitude.as_bits();
  const term rebiased = rounded_shift(bits - bits.like(112 << 23), extra_fraction_bits);
  const term normal = apply("llvm.umin", {rebiased, bits.like(half_infinity)});
  // The floats just above 0.5 are as far apart as the subnormal halves.
  const term subnormal = (magnitude + x.like_real(0.5)).as_bits() - x.like_real(0.5).as_bits();
  const term number = select(compare("olt", magnitude, x.like_real(0x1p-14)), subnormal, normal);
  return select(compare("uno", x, x), bits.like(0x7fff), number | ((x.as_bits() ^ bits) >> 16))
      .resized(16, false);
}

term to_bfloat(term x) {
  return select(compare("uno", x, x), x.as_bits().like(0x7fff), rounded_shift(x.as_bits(), 16))
      .resized(16, false);
}

/// A float whose last bit also tells whether anything was dropped, so that rounding it again is as good as
/// rounding the original once.
term rounded_to_odd(term value, type from) {
  code& c = *value.owner;
  if (from == type::f32 || size_of(from) < 4) return cast(value, from, type::f32);
  if (from == type::i64 || from == type::u64) {
    const term size = is_signed(from) ? apply("llvm.abs", {value, c.integer(1, 0)}) : value;
    const term low = value.like(0x7ff);
    value = select(compare("ult", size, value.like(std::int64_t{1} << 53)), value,
                   (value | ((value & low) + low)) & ~low);
  }
  const term exact = cast(value, from, type::f64);
  const term nearest = exact.to(LLVMFPTrunc, c.float_type(32));
  const term back = nearest.to(LLVMFPExt, c.float_type(64));
  const term went_outward = compare("olt", apply("llvm.fabs", {exact}), apply("llvm.fabs", {back}));
  return ((nearest.as_bits() - went_outward.resized(32, false)) |
          compare("one", exact, back).resized(32, false))
      .as_float();
}

/// x86 gives INT_MIN for all that is out of range, which is right but for NaN and for large numbers.
term register_to_int(std::span<const term> operands) {
  const term x = operands[0];
  code& c = *x.owner;
  const term number = select(compare("uno", x, x), x.like_real(0), x);
  const term whole =
      c.has(isa_level::avx512)
          ? c.intrinsic("llvm.x86.avx512.mask.cvttps2dq.512", {},
                        {number, x.as_bits(), c.integer(16, -1), c.integer(32, 4)})
          : c.intrinsic(c.has(isa_level::avx2) ? "llvm.x86.avx.cvtt.ps2dq.256" : "llvm.x86.sse2.cvttps2dq",
                        {}, {number});
  return whole ^ compare("ole", x.like_real(0x1p31), x).resized(32, true);
}

term clamped_to_integer(term x, type to) {
  code& c = *x.owner;
  const unsigned bits = 8 * size_of(to);
  const int value_bits = static_cast<int>(is_signed(to) ? bits - 1 : bits);
  const term lowest = x.like_real(is_signed(to) ? -std::ldexp(1.0, value_bits) : 0.0);
  const term raised = select(compare("olt", lowest, x), x, lowest);
  const term whole =
      raised.to(is_signed(to) || bits < 32 ? LLVMFPToSI : LLVMFPToUI, c.integer_type(std::max(bits, 32U)));
  const term highest = whole.like(static_cast<std::int64_t>(~std::uint64_t{0} >> (64 - value_bits)));
  term result = select(compare("olt", raised, x.like_real(std::ldexp(1.0, value_bits))), whole, highest);
  if (is_signed(to)) result = select(compare("uno", x, x), whole.like(0), result);
  return result.resized(bits, false);
}

term saturated(term x, type to) {
  if (to != type::i32 || x.element_bits() != 32) return clamped_to_integer(x, to);
  if (x.lanes() != 0) return by_register({&x, 1}, register_to_int);
  const term whole = x.owner->intrinsic("llvm.x86.sse.cvttss2si", {}, {splat(x, 4)});
  return x.owner->choose(
      compare("ne", whole, whole.like(INT32_MIN)), [&] { return whole; },
      [&] { return clamped_to_integer(x, to); });
}

}  // namespace

term cast(term value, type from, type to) {
  code& c = *value.owner;
  if (from == to) return value;
  if (from == type::pointer) return cast(value.as_bits(), type::u64, to);
  if (from == type::f16) return cast(from_half(value), type::f32, to);
  if (from == type::bf16) return cast((value.resized(32, false) << 16).as_float(), type::f32, to);
  if (to == type::pointer) return bit_cast(cast(value, from, type::u64), to);
  if (to == type::f16) return to_half(rounded_to_odd(value, from));
  if (to == type::bf16) return to_bfloat(rounded_to_odd(value, from));
  if (to == type::boolean) return compare(is_float(from) ? "une" : "ne", value, c.zero(value.type()));
  if (is_float(from)) {
    return is_float(to) ? value.to(to == type::f64 ? LLVMFPExt : LLVMFPTrunc, c.type_of(to))
                        : saturated(value, to);
  }
  if (is_float(to)) return value.to(is_signed(from) ? LLVMSIToFP : LLVMUIToFP, c.type_of(to));
  return value.resized(8 * size_of(to), is_signed(from));
}

term bit_cast(term value, type to) {
  code& c = *value.owner;
  if (value.element() == c.type_of(to)) return value;
  if (to == type::boolean || value.element_bits() == 1)
    return value.resized(to == type::boolean ? 1 : 8, false);
  return value.as_bits().to(to == type::pointer ? LLVMIntToPtr : LLVMBitCast, c.type_of(to));
}

}  // namespace kerjit::jit::cpu
