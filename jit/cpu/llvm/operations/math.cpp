#include "jit/cpu/llvm/operations/math.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>
#include <string>
#include <vector>

#include "jit/cpu/llvm/operations/vectors.hpp"

namespace kerjit::jit::cpu {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Adding it rounds a small float to a whole number, which then fills the sum's low bits.
constexpr double rounder = 0x1.8p23;

// Minimax fits, lowest power first. Each has a relative error below 3e-8.
/// (exp(r) - 1) / r, for |r| <= ln(2) / 2.
constexpr std::array exp_series{1.0, 0.49999994, 0.166665211, 0.0416682661, 0.0083686756, 0.00138207444};
/// (2^r - 1) / r, for |r| <= 1/2.
constexpr std::array exp2_series{0.693147182,   0.240226477,   0.0555035993,
                                 0.00961850584, 0.00133908063, 0.000153264613};
/// The same for 0 <= r < 1, within 1e-7.
constexpr std::array fast_exp2_series{0.693151312, 0.240164442, 0.05579994, 0.00901699368, 0.00186714708};
/// (log(1 + f) - f) / f^2, for -1/4 <= f <= 1/2.
constexpr std::array log_series{-0.500000596, 0.333335489, -0.249934942, 0.199771062,
                                -0.168220922, 0.149830267, -0.120699339, 0.0541722924};
/// (tanh(x) - x) / x^3 in x^2, for |x| <= 0.6.
constexpr std::array tanh_series{-0.333332986, 0.133319363, -0.0537845977, 0.020797668, -0.00589613477};
/// (sin(r) - r) / r^3 in r^2, for |r| <= 1.58.
constexpr std::array sin_series{-0.166666597, 0.00833306648, -0.000198094407, 2.60514048e-06};

term multiply_add(term a, term b, term c) {
  return a.owner->has(isa_level::avx2) ? apply("llvm.fma", {a, b, c}) : (a * b) + c;
}
term multiply_add(term a, double b, term c) { return multiply_add(a, a.like_real(b), c); }

term polynomial(term x, std::span<const double> series) {
  term sum = x.like_real(series.back());
  for (std::size_t n = series.size() - 1; n-- > 0;) sum = multiply_add(sum, x, x.like_real(series[n]));
  return sum;
}

/// Keeps a NaN.
term clamp(term x, double low, double high) {
  x = select(compare("olt", x, x.like_real(low)), x.like_real(low), x);
  return select(compare("olt", x.like_real(high), x), x.like_real(high), x);
}

/// x * 2^n, given n + rounder.
term scale(term x, term biased) {
  if (x.owner->has(isa_level::avx512)) return avx512_call("scalef", {x, biased - x.like_real(rounder)});
  // Two steps reach the subnormal numbers and infinity.
  const term n = biased.as_bits() - x.like_real(rounder).as_bits();
  const term half = binary("ashr", n, n.like(1));
  const auto power = [&](term exponent) { return ((exponent + n.like(127)) << 23).as_float(); };
  return x * power(half) * power(n - half);
}

term exp(term x) {
  x = clamp(x, -105, 89);
  const term biased = multiply_add(x, std::numbers::log2e, x.like_real(rounder));
  const term n = biased - x.like_real(rounder);
  constexpr double short_ln2 = 0x1.62ep-1;
  const term r = multiply_add(n, short_ln2 - std::numbers::ln2, multiply_add(n, -short_ln2, x));
  return scale(multiply_add(polynomial(r, exp_series), r, x.like_real(1)), biased);
}

term exp2(term x) {
  x = clamp(x, -152, 129);
  const term biased = x + x.like_real(rounder);
  const term r = x - (biased - x.like_real(rounder));
  return scale(multiply_add(polynomial(r, exp2_series), r, x.like_real(1)), biased);
}

/// x = mantissa * 2^exponent, with the mantissa in [3/4, 3/2). One of them carries an infinite or NaN
/// logarithm.
struct decomposed {
  term mantissa, exponent;
};

decomposed decompose(term x) {
  if (x.owner->has(isa_level::avx512)) {
    // The control picks that interval, and NaN for a negative operand.
    const term mantissa = avx512_call("getmant", {x}, 0b1111);
    return {mantissa, avx512_call("getexp", {x}) - avx512_call("getexp", {mantissa})};
  }
  const term is_tiny = compare("olt", x, x.like_real(0x1p-126));
  const term bits = select(is_tiny, x * x.like_real(0x1p23), x).as_bits();
  const term n = binary("ashr", bits - x.like_real(0.75).as_bits(), bits.like(23));
  term exponent = n.to(LLVMSIToFP, x.element()) - select(is_tiny, x.like_real(23), x.like_real(0));
  exponent = select(compare("olt", x, x.like_real(infinity)), exponent, x);
  exponent = select(compare("olt", x, x.like_real(0)), x.like_real(std::numeric_limits<double>::quiet_NaN()),
                    exponent);
  return {(bits - (n << 23)).as_float(),
          select(compare("oeq", x, x.like_real(0)), x.like_real(-infinity), exponent)};
}

term log_near_one(term mantissa) {
  const term f = mantissa - mantissa.like_real(1);
  return multiply_add(polynomial(f, log_series), f * f, f);
}

term log(term x) {
  const auto [mantissa, exponent] = decompose(x);
  return multiply_add(exponent, std::numbers::ln2, log_near_one(mantissa));
}

term log2(term x) {
  const auto [mantissa, exponent] = decompose(x);
  return multiply_add(log_near_one(mantissa), std::numbers::log2e, exponent);
}

term tanh(term x) {
  const term size = apply("llvm.fabs", {x});
  const term square = x * x;
  const term near_zero = multiply_add(polynomial(square, tanh_series), square * size, size);
  const term far = x.like_real(1) - (x.like_real(2) / (exp(size + size) + x.like_real(1)));
  return apply("llvm.copysign", {select(compare("olt", size, x.like_real(0.6)), near_zero, far), x});
}

/// The processor's estimate of "rsqrt" or "rcp": 12 bits, or 14 with AVX-512.
term estimate(const std::string& name, term x) {
  return by_register({&x, 1}, [&](std::span<const term> part) {
    code& c = *x.owner;
    if (!c.has(isa_level::avx512)) return c.intrinsic("llvm.x86.avx." + name + ".ps.256", {}, part);
    return c.intrinsic("llvm.x86.avx512." + name + "14.ps.512", {}, {part[0], part[0], c.integer(16, -1)});
  });
}

term exact_rsqrt(term x) { return x.like_real(1) / apply("llvm.sqrt", {x}); }

/// One Newton step from 14 bits. It would turn the answers for 0 and infinity into NaN.
term rsqrt(term x) {
  if (!x.owner->has(isa_level::avx512)) return exact_rsqrt(x);
  const term guess = estimate("rsqrt", x);
  const term residue = multiply_add(-(x * guess), guess, x.like_real(1));
  // Halving the exponent's way leaves the multipliers free.
  const term half = (guess.as_bits() - guess.as_bits().like(1 << 23)).as_float();
  return select(compare("uno", residue, residue), guess, multiply_add(half, residue, guess));
}

/// sin(x + turns * pi). Reducing the operand by three parts of pi needs fused multiply-adds.
term sine(term x, double turns, std::string_view name) {
  code& c = *x.owner;
  if (!c.has(isa_level::avx2)) return library_function(name, {&x, 1});
  const term size = apply("llvm.fabs", {x});
  const term biased = multiply_add(size, std::numbers::inv_pi, x.like_real(turns)) + x.like_real(rounder);
  const term n = (biased - x.like_real(rounder)) - x.like_real(turns);
  term r = size;
  for (const double part : {0x1.921fb6p+1, -0x1.777a5cp-24, -0x1.ee58p-49}) r = multiply_add(n, -part, r);
  const term square = r * r;
  term sign = biased.as_bits() << 31;
  if (turns == 0) sign = sign ^ x.as_bits() ^ size.as_bits();
  const term result =
      (multiply_add(polynomial(square, sin_series), square * r, r).as_bits() ^ sign).as_float();
  const term is_large = compare("olt", x.like_real(0x1p15), size);
  return c.choose(
      ~any_of(is_large), [&] { return result; },
      [&] { return select(is_large, library_function(name, {&x, 1}), result); });
}

term sin(term x) { return sine(x, 0, "sin"); }
term cos(term x) { return sine(x, 0.5, "cos"); }

/// A Newton step turns the answers for 0 and infinity into NaN.
term refined_or(term refined, term otherwise) {
  return select(compare("uno", refined, refined), otherwise, refined);
}

term fast_rsqrt(term x) {
  const term guess = estimate("rsqrt", x);
  const term residue = multiply_add(-(x * guess), guess, x.like_real(1));
  return refined_or(multiply_add(guess * x.like_real(0.5), residue, guess), guess);
}

term fast_sqrt(term x) {
  const term guess = estimate("rsqrt", x);
  const term root = x * guess;
  const term refined = multiply_add(multiply_add(-root, root, x), guess * x.like_real(0.5), root);
  return select(compare("olt", x, x.like_real(0)), refined, refined_or(refined, x));
}

term fast_divide(term a, term b) {
  const term inverse = estimate("rcp", b);
  const term quotient = a * inverse;
  return refined_or(multiply_add(multiply_add(-b, quotient, a), inverse, quotient), quotient);
}

/// Gives 0 for what would be subnormal.
term fast_exp2(term x) {
  if (x.owner->has(isa_level::avx512)) return exp2(x);
  x = clamp(x, -127, 128);
  // Rounding down keeps the power finite for as long as the result is.
  const term whole = apply("llvm.floor", {x});
  const term power = ((whole + x.like_real(rounder + 127)).as_bits() << 23).as_float();
  const term r = x - whole;
  return multiply_add(polynomial(r, fast_exp2_series), r, x.like_real(1)) * power;
}

term scaled_by(term x, double factor) { return x * x.like_real(factor); }

term fast_tanh(term x) {
  const term size = apply("llvm.fabs", {x});
  const term square = x * x;
  const term near_zero = multiply_add(polynomial(square, tanh_series), square * size, size);
  const term far = x.like_real(1) -
                   (x.like_real(2) / (fast_exp2(scaled_by(size, 2 * std::numbers::log2e)) + x.like_real(1)));
  return apply("llvm.copysign", {select(compare("olt", size, x.like_real(0.6)), near_zero, far), x});
}

/// Only a finite power of a positive, finite number is approximated.
term fast_pow(std::span<const term> x) {
  const term exponent = x[1] * log2(x[0]);
  const term result = fast_exp2(exponent);
  const term is_usual = compare("olt", apply("llvm.fabs", {exponent}), exponent.like_real(infinity));
  return result.owner->choose(
      all_of(is_usual), [&] { return result; },
      [&] { return select(is_usual, result, library_function("pow", x)); });
}

struct inline_function {
  std::string_view name;
  term (*emit)(term);
};

constexpr auto inline_functions = std::to_array<inline_function>({{"exp", exp},
                                                                  {"exp2", exp2},
                                                                  {"log", log},
                                                                  {"log2", log2},
                                                                  {"tanh", tanh},
                                                                  {"rsqrt", rsqrt},
                                                                  {"sin", sin},
                                                                  {"cos", cos}});

}  // namespace

term math_function(std::string_view name, std::span<const term> operands) {
  const auto* found = std::ranges::find(inline_functions, name, &inline_function::name);
  if (found != inline_functions.end() && operands[0].element_bits() == 32) {
    return found->emit(operands[0]);
  }
  return name == "rsqrt" ? exact_rsqrt(operands[0]) : library_function(name, operands);
}

term fast_function(std::string_view name, std::span<const term> operands) {
  const term x = operands[0];
  if (!x.owner->has(isa_level::avx2)) return {};
  // On narrower registers the divider is as fast as an estimate and its Newton step.
  const bool divides_slowly = x.owner->has(isa_level::avx512);
  if (name == "fdiv" && divides_slowly) return fast_divide(x, operands[1]);
  if (name == "llvm.sqrt" && divides_slowly) return fast_sqrt(x);
  if (name == "rsqrt") return fast_rsqrt(x);
  if (name == "exp2") return fast_exp2(x);
  if (name == "exp") return fast_exp2(scaled_by(x, std::numbers::log2e));
  if (name == "exp10") return fast_exp2(scaled_by(x, std::numbers::ln10 * std::numbers::log2e));
  if (name == "log10") return scaled_by(log2(x), std::numbers::ln2 * std::numbers::log10e);
  if (name == "pow") return fast_pow(operands);
  if (name == "tan") return sin(x) / cos(x);
  if (name == "tanh") return fast_tanh(x);
  return {};
}

term avx512_call(std::string_view instruction, std::initializer_list<term> operands,
                 std::optional<int> control) {
  code& c = *operands.begin()->owner;
  constexpr int current_rounding = 4;
  return by_register(operands, [&](std::span<const term> x) {
    std::vector arguments(x.begin(), x.end());
    if (control) arguments.push_back(c.integer(32, *control));
    arguments.insert(arguments.end(), {x[0], c.integer(x[0].lanes(), -1), c.integer(32, current_rounding)});
    const std::string_view suffix = x[0].element_bits() == 32 ? ".ps.512" : ".pd.512";
    return c.intrinsic(std::string{"llvm.x86.avx512.mask."}.append(instruction).append(suffix), {},
                       arguments);
  });
}

}  // namespace kerjit::jit::cpu
