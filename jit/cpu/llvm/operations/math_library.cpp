#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "jit/cpu/llvm/operations/math.hpp"
#include "jit/cpu/llvm/operations/vectors.hpp"

namespace kerjit::jit::cpu {
namespace {

/// Where a function differs from "SLEEF, within 1 ULP, everywhere".
struct exception {
  std::string_view name;
  std::string_view accuracy;  ///< SLEEF's suffix; empty if only the C library is exact.
  double float_limit = 0;     ///< SLEEF overflows or underflows wrongly past it; 0 for no limit.
  double double_limit = 0;
  bool overflows_early = false;  ///< SLEEF gives infinity for some results just below it.
};

constexpr auto exceptions = std::to_array<exception>({{"fmod", ""},
                                                      {"remainder", ""},
                                                      {"hypot", "u05"},
                                                      {"erfc", "u15"},
                                                      {"exp", "u10", 0, 0, true},
                                                      {"pow", "u10", 0, 0, true},
                                                      {"lgamma", "u10", 0, 0, true},
                                                      {"sinh", "u10", 88, 709},
                                                      {"cosh", "u10", 88, 709},
                                                      {"asinh", "u10", 1e18, 1e153},
                                                      {"acosh", "u10", 1e18, 1e153},
                                                      {"log1p", "u10", 1e37, 1e306},
                                                      {"tgamma", "u10", 30, 160}});

/// The "finz" and "cinz" forms treat each lane by itself.
term call_sleef(std::string_view name, std::string_view accuracy, std::span<const term> operands) {
  code& c = *operands[0].owner;
  const std::string_view extension = c.has(isa_level::avx512) ? "avx512f"
                                     : c.has(isa_level::avx2) ? "avx2"
                                                              : "sse2";
  return by_register(operands, [&](std::span<const term> x) {
    std::string symbol = c.has(isa_level::avx2) ? "Sleef_finz_" : "Sleef_cinz_";
    symbol.append(name).append(x[0].element_bits() == 32 ? "f" : "d").append(std::to_string(x[0].lanes()));
    return c.call_pure(symbol.append("_").append(accuracy).append(extension), x);
  });
}

/// Plain lgamma would write the global `signgam`.
term call_lgamma(const std::string& symbol, term x) {
  code& c = *x.owner;
  const term result = c.call_pure(symbol + "_r", std::array{x, c.slot(c.integer_type(32))});
  constexpr std::string_view touches_nothing = "memory";
  LLVMRemoveCallSiteEnumAttribute(
      result.ref, LLVMAttributeFunctionIndex,
      LLVMGetEnumAttributeKindForName(touches_nothing.data(), touches_nothing.size()));
  return result;
}

/// Replaces the chosen lanes of `others`.
term call_libm(std::string_view name, std::span<const term> operands, term chosen, term others) {
  code& c = *others.owner;
  const std::string symbol = std::string{name} + (others.element_bits() == 32 ? "f" : "");
  const auto call = [&](std::span<const term> x) {
    return name == "lgamma" ? call_lgamma(symbol, x[0]) : c.call_pure(symbol, x);
  };
  if (others.lanes() != 0) return for_each_lane(chosen, operands, others, call);
  return c.choose(~chosen, [&] { return others; }, [&] { return call(operands); });
}

term call_library(std::string_view name, std::span<const term> operands) {
  const term x = operands[0];
  const auto* row = std::ranges::find(exceptions, name, &exception::name);
  if (row == exceptions.end()) return call_sleef(name, "u10", operands);
  if (row->accuracy.empty()) return call_libm(name, operands, splat(x.owner->integer(1, 1), x.lanes()), x);
  const term usual = call_sleef(name, row->accuracy, operands);
  if (const double limit = x.element_bits() == 32 ? row->float_limit : row->double_limit; limit != 0)
    return call_libm(name, operands, compare("olt", x.like_real(limit), apply("llvm.fabs", {x})), usual);
  if (!row->overflows_early) return usual;
  term is_doubtful = compare("oeq", apply("llvm.fabs", {usual}), x.like_real(HUGE_VAL));
  // Below -2 it has zeros, near which SLEEF keeps few digits.
  if (name == "lgamma") is_doubtful = is_doubtful | compare("olt", x, x.like_real(-2));
  return call_libm(name, operands, is_doubtful, usual);
}

}  // namespace

term library_function(std::string_view name, std::span<const term> operands) {
  const term x = operands[0];
  const term result = call_library(name, operands);
  // For the least negative number, SLEEF gives these the wrong sign.
  if (name != "tan" && name != "asinh" && name != "log1p") return result;
  return select(compare("olt", apply("llvm.fabs", {x}), x.like_real(0x1p-100)), x, result);
}

}  // namespace kerjit::jit::cpu
