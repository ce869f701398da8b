#include <bit>
#include <cmath>

#include "dsl/float_format.hpp"
#include "dsl/ir/builder.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {
namespace {

using ir::opcode;
using ir::value;
using enum ir::type;

constexpr std::int64_t float_sign = 0x8000'0000;
constexpr std::int64_t float_infinity = 0x7f80'0000;

ir::float_format format_of(ir::type t) {
  return t == e4m3 ? ir::float_format{4, 3} : t == e5m2 ? ir::float_format{5, 2} : ir::float_format{8, 10};
}

ir::type carrier_of(ir::type t) { return ir::is_storage_float(t) ? ir::unsigned_of_size(ir::size_of(t)) : t; }

class float_lowering : public ir::rewriter {
 public:
  float_lowering(const ir::function& f, std::uint32_t extensions) : rewriter{f}, extensions_{extensions} {}

  value replace(value v) {
    const ir::instruction& in = (*original)[v];
    const ir::type from = in.op == opcode::cast ? (*original)[original->operand(v, 0)].type : none;
    if (in.op != opcode::cast || !(ir::is_storage_float(from) || ir::is_storage_float(in.type)))
      return emit(in.op, carrier_of(in.type), operands(v), in.immediate);
    const value x = ir::is_storage_float(from) ? widened(operand(v, 0), from) : operand(v, 0);
    return ir::is_storage_float(in.type) ? rounded(bit_cast(u32, to_odd_float(x)), in.type)
                                         : cast(in.type, x);
  }

 private:
  value with(opcode op, value a, std::int64_t b) { return apply_number(op, a, b); }
  value choose(value test, value yes, value no) {
    return emit(opcode::select, type_of(yes), {test, yes, no});
  }
  value real(float x) { return emit(opcode::constant, f32, {}, std::bit_cast<std::uint32_t>(x)); }
  value half_of(value bits) { return cast(f32, bit_cast(f16, cast(u16, bits))); }

  value widened(value bits, ir::type t) {
    const value word = cast(u32, bits);
    if (t == tf32) return bit_cast(f32, with(opcode::bit_and, word, ~0x1fff));
    if (t == e5m2) return half_of(with(opcode::shift_left, word, 8));
    // As a half it is 256 times too small, whether it is normal or not.
    const value magnitude = with(opcode::bit_and, word, 0x7f);
    const value sign = with(opcode::shift_left, with(opcode::bit_and, word, 0x80), 8);
    const value is_nan = with(opcode::equal, magnitude, 0x7f);
    const value moved = apply(opcode::bit_or, with(opcode::shift_left, magnitude, 7), sign);
    return apply(opcode::multiply, half_of(choose(is_nan, number(u32, 0x7fff), moved)), real(256));
  }

  /// The last bit says whether anything was dropped, so that rounding the float again is rounding once.
  value to_odd_float(value x) {
    const ir::type t = type_of(x);
    if (ir::size_of(t) < 4 || t == f32) return cast(f32, x);
    if (t == i64 || t == u64) {
      // A double has no room for the last 11 bits of a large one.
      const value kept = with(opcode::bit_and, x, ~0x7ff);
      const value marked = choose(apply(opcode::equal, kept, x), x, with(opcode::bit_or, kept, 0x800));
      x = choose(with(opcode::less, emit(opcode::abs, f64, {cast(f64, x)}), std::int64_t{1} << 53), x,
                 marked);
    }
    const value exact = cast(f64, x);
    const value nearest = cast(f32, exact);
    const value have = emit(opcode::abs, f64, {cast(f64, nearest)});
    const value want = emit(opcode::abs, f64, {exact});
    const value is_over = cast(u32, apply(opcode::less, want, have));
    const value is_under = cast(u32, apply(opcode::less, have, want));
    const value towards_zero = apply(opcode::subtract, bit_cast(u32, nearest), is_over);
    return bit_cast(f32, apply(opcode::bit_or, towards_zero, apply(opcode::bit_or, is_over, is_under)));
  }

  /// To nearest even, dropping the low `count` bits.
  value without_bits(value bits, int count) {
    const value odd = with(opcode::bit_and, with(opcode::shift_right, bits, count), 1);
    const value raised = with(opcode::add, bits, (std::int64_t{1} << (count - 1)) - 1);
    return with(opcode::shift_right, apply(opcode::add, raised, odd), count);
  }

  value rounded(value bits, ir::type t) {
    const ir::float_format format = format_of(t);
    const int dropped = 23 - format.fraction_bits;
    const value magnitude = with(opcode::bit_and, bits, ~float_sign);
    const value is_nan = apply(opcode::less, number(u32, float_infinity), magnitude);
    if (t == tf32) {
      const value result_bits = without_bits(bits, dropped);
      return with(opcode::shift_left, choose(is_nan, number(u32, format.nan()), result_bits), dropped);
    }
    const ir::extension direct = t == e4m3 ? ir::extension::round_e4m3 : ir::extension::round_e5m2;
    const value code = (extensions_ & ir::bit_of(direct)) != 0 ? by_instruction(bits, magnitude, direct)
                                                               : by_arithmetic(bits, magnitude, format);
    return cast(u8, choose(is_nan, number(u32, format.nan()), code));
  }

  value by_instruction(value bits, value magnitude, ir::extension direct) {
    const value finite =
        emit(opcode::subword, u32, {number(u32, 0), bits}, static_cast<std::uint64_t>(direct));
    if (direct == ir::extension::round_e4m3) return finite;
    const value overflows = apply(opcode::less_equal, real(61'440), bit_cast(f32, magnitude));
    return apply(opcode::add, finite, cast(u32, overflows));
  }

  value by_arithmetic(value bits, value magnitude, ir::float_format format) {
    const int dropped = 23 - format.fraction_bits;
    const std::int64_t least_normal = std::int64_t{127 + format.min_exponent()} << 23;
    const value normal = without_bits(with(opcode::subtract, magnitude, least_normal - (1 << 23)), dropped);
    // Added to this, a small number keeps just the digits of a subnormal one.
    const value anchor = real(std::ldexp(1.0F, format.min_exponent() + dropped));
    const value sum = bit_cast(u32, apply(opcode::add, bit_cast(f32, magnitude), anchor));
    const value subnormal = apply(opcode::subtract, sum, bit_cast(u32, anchor));
    const value is_small = with(opcode::less, magnitude, least_normal);
    const value code = with(opcode::min, choose(is_small, subnormal, normal), format.overflow());
    return apply(opcode::bit_or, code, with(opcode::bit_and, with(opcode::shift_right, bits, 24), 0x80));
  }

  std::uint32_t extensions_;
};

}  // namespace

ir::function lower_storage_floats(const ir::function& f, std::uint32_t extensions) {
  float_lowering pass{f, extensions};
  return pass.rewrite([&](value v) { return pass.replace(v); });
}

}  // namespace kerjit::jit::passes
