#include "jit/cuda/expressions.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "dsl/ir/evaluate.hpp"
#include "jit/analysis/intervals.hpp"

namespace kerjit::jit::cuda {
namespace {

using ir::opcode;
using ir::type;

/// Of a number that is not negative. fmt's own form comes from printf, with the C locale's decimal point.
std::string hexadecimal(double x) {
  std::array<char, 32> digits{};
  return "0x" + std::string{digits.begin(),
                            std::to_chars(digits.begin(), digits.end(), x, std::chars_format::hex).ptr};
}

template <class T>
std::string real_literal(T x, std::string_view suffix) {
  // A short decimal is easier to read; a long one would lean on the compiler's rounding.
  std::string digits = fmt::format("{}", std::fabs(x));
  if (digits.size() > 10) digits = hexadecimal(std::fabs(x));
  if (digits.find_first_of(".ep") == std::string::npos) digits += ".0";
  return std::signbit(x) ? fmt::format("(-{}{})", digits, suffix) : digits + std::string{suffix};
}

std::string integer_literal(type t, std::uint64_t bits) {
  const auto n = static_cast<std::int64_t>(ir::convert(bits, t, type::i64));
  if (ir::size_of(t) < 4) return fmt::format("{}({})", ir::name_of(t), n);
  const std::string_view width = ir::size_of(t) == 8 ? "LL" : "";
  if (!ir::is_signed(t)) return fmt::format("{}U{}", bits, width);
  if (n == interval::of(t).low) return fmt::format("({}{} - 1)", n + 1, width);
  return n < 0 ? fmt::format("({}{})", n, width) : fmt::format("{}{}", n, width);
}

std::string float_to_integer(type from, type to, const std::string& x) {
  const std::string_view source = from == type::f32 ? "float" : "double";
  const bool is_wide = ir::size_of(to) == 8;
  std::string rounded =
      fmt::format("__{}2{}{}_rz({})", source, ir::is_signed(to) ? "" : "u", is_wide ? "ll" : "int", x);
  if (const interval bounds = interval::of(to); ir::size_of(to) < 4) {
    const std::string_view sign = ir::is_signed(to) ? "" : "U";
    rounded = fmt::format("min(max({}, {}{}), {}{})", rounded, static_cast<int>(bounds.low), sign,
                          static_cast<int>(bounds.high), sign);
  }
  // PTX gives 0 for a NaN only when both sides have 32 bits.
  return from == type::f32 && !is_wide ? rounded : fmt::format("{0} != {0} ? 0 : {1}", x, rounded);
}

std::string to_16_bit_float(type from, type to, const std::string& x) {
  const bool fits_float = ir::size_of(from) < 4 || from == type::f32;
  const type wide = ir::is_integer(from) && from != type::u64 ? type::i64 : from;
  const std::string single = fits_float ? x : fmt::format("kj_round_to_odd(({}){})", ir::name_of(wide), x);
  return fmt::format("kj_to_{}({})", ir::name_of(to), single);
}

}  // namespace

std::string literal(type t, std::uint64_t bits) {
  if (t == type::boolean) return bits != 0 ? "true" : "false";
  if (t == type::pointer) return fmt::format("ptr({:#x})", bits);
  if (ir::is_integer(t)) return integer_literal(t, bits);
  if (t == type::f32) {
    const auto x = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    return std::isnormal(x) || x == 0 ? real_literal(x, "f") : fmt::format("__uint_as_float({:#x}U)", bits);
  }
  if (t == type::f64) {
    const auto x = std::bit_cast<double>(bits);
    return std::isnormal(x) || x == 0 ? real_literal(x, "")
                                      : fmt::format("__longlong_as_double((i64){:#x}ULL)", bits);
  }
  return fmt::format("{}({:#x})", ir::name_of(t), bits);
}

std::string conversion(type from, type to, const std::string& x) {
  if (from == type::f16) return conversion(type::f32, to, fmt::format("kj_from_f16({})", x));
  if (from == type::bf16) return conversion(type::f32, to, fmt::format("__uint_as_float((u32){} << 16)", x));
  if (to == type::f16 || to == type::bf16) return to_16_bit_float(from, to, x);
  if (ir::is_float(from) && ir::is_integer(to)) return float_to_integer(from, to, x);
  return from == to ? x : fmt::format("({}){}", ir::name_of(to), x);
}

std::string reinterpretation(type from, type to, const std::string& x) {
  if (from == type::f32) return reinterpretation(type::u32, to, fmt::format("__float_as_uint({})", x));
  if (from == type::f64) return reinterpretation(type::i64, to, fmt::format("__double_as_longlong({})", x));
  if (to == type::f32) return fmt::format("__uint_as_float({})", x);
  if (to == type::f64) return fmt::format("__longlong_as_double((i64){})", x);
  return fmt::format("({}){}", ir::name_of(to), x);
}

std::string scalar_expression(const ir::function& f, ir::value v, std::span<const std::string> operands) {
  const ir::instruction& in = f[v];
  const ir::scalar_operation& row = *ir::describe(in.op).scalar;
  const type t = f[f.operand(v, 0)].type;
  std::string_view pattern = ir::is_float(t) ? row.cuda_float : row.cuda_integer;
  if (t == type::f32 && in.immediate == ir::fast_math_allowed && !row.cuda_fast.empty())
    pattern = row.cuda_fast;

  // A constant right operand often makes the guard against it needless.
  const std::int64_t right =
      operands.size() == 2 && !ir::is_float(t) ? f.integer(f.operand(v, 1)).value_or(0) : 0;
  const bool is_valid_count = right > 0 && right < std::int64_t{8} * ir::size_of(t);
  if (in.op == opcode::shift_right && is_valid_count) pattern = "{0} >> {1}";
  if (in.op == opcode::shift_left && is_valid_count && !ir::is_signed(t)) pattern = "{0} << {1}";
  if (in.op == opcode::divide && right > 0) pattern = "{0} / {1}";
  if (in.op == opcode::modulo && right > 0) pattern = "{0} % {1}";

  const auto operand = [&](std::size_t n) {
    return n < operands.size() ? std::string_view{operands[n]} : "";
  };
  return fmt::format(fmt::runtime(pattern), operand(0), operand(1), operand(2),
                     fmt::arg("f", t == type::f32 ? "f" : ""),
                     fmt::arg("ll", ir::size_of(t) == 8 ? "ll" : ""));
}

namespace {

std::string_view mnemonic_of(ir::extension which) {
  using enum ir::extension;
  switch (which) {
    case permute_bytes: return "prmt.b32";
    case dot_u8_u8: return "dp4a.u32.u32";
    case dot_u8_i8: return "dp4a.u32.s32";
    case dot_i8_u8: return "dp4a.s32.u32";
    case dot_i8_i8: return "dp4a.s32.s32";
    case add_f16: return "add.rn.f16x2";
    case subtract_f16: return "sub.rn.f16x2";
    case multiply_f16: return "mul.rn.f16x2";
    case fma_f16: return "fma.rn.f16x2";
    case add_bf16: return "add.rn.bf16x2";
    case subtract_bf16: return "sub.rn.bf16x2";
    case multiply_bf16: return "mul.rn.bf16x2";
    case fma_bf16: return "fma.rn.bf16x2";
    case round_f16: return "cvt.rn.f16x2.f32";
    case round_bf16: return "cvt.rn.bf16x2.f32";
    case round_e4m3: return "cvt.rn.satfinite.e4m3x2.f32";
    case round_e5m2: return "cvt.rn.satfinite.e5m2x2.f32";
    case mask_and_flip: return "lop3.b32";
    case dot_bf16:
    case match:
    case prefetch: break;
  }
  return "";
}

}  // namespace

std::string subword_ptx(ir::extension which) {
  if (which == ir::extension::mask_and_flip)
    return fmt::format("{} %0, %1, %2, %3, 0x6a;", mnemonic_of(which));
  if (which == ir::extension::round_e4m3 || which == ir::extension::round_e5m2)
    return fmt::format("{{ .reg .b16 pair; {} pair, %1, %2; cvt.u32.u16 %0, pair; }}", mnemonic_of(which));
  return fmt::format("{} %0, %1, %2{};", mnemonic_of(which), ir::subword_arity(which) == 3 ? ", %3" : "");
}

}  // namespace kerjit::jit::cuda
