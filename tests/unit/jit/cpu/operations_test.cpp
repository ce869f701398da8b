// Scalar operations and casts as vector code: exact ones against the folder, the others against long double.
#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <numbers>
#include <random>
#include <vector>

#include "dsl/ir/builder.hpp"
#include "dsl/ir/evaluate.hpp"
#include "tests/unit/jit/cpu/on_each_isa.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using ir::opcode;
using ir::type;
using ir::value;
using column = std::vector<std::uint64_t>;

constexpr std::uint16_t lanes = 32;

struct arguments {
  ir::launch_values launch;
  const std::uint64_t* operands;
  std::uint64_t* results;
};

struct step {
  opcode op;
  type result;
};

std::uint64_t real_bits(double x, type t) {
  return ir::convert(std::bit_cast<std::uint64_t>(x), type::f64, t);
}
double real_value(std::uint64_t bits, type t) {
  return std::bit_cast<double>(ir::convert(bits, t, type::f64));
}

column edge_values(type t) {
  column edges;
  if (is_float(t)) {
    for (const double x : {0.0, 0.5, 1.0, 2.5, 88.6, 710.0, 65519.9, 0x1p31, 0x1p63, 0x1p64, 0x1.8p-24, 1e-40,
                           1e-310, 3e38, 1e308, HUGE_VAL}) {
      edges.insert(edges.end(), {real_bits(x, t), real_bits(-x, t)});
    }
    edges.insert(edges.end(), {real_bits(NAN, t), real_bits(HUGE_VAL, t) + 1});
    return edges;
  }
  for (const int bits : {0, 1, 5, 6, 7, 15, 31, 32, 63}) {
    const std::uint64_t power = std::uint64_t{1} << bits;
    for (const std::uint64_t n : {power, power - 1, -power, power + (power >> 8) + 1})
      edges.push_back(ir::convert(n, type::u64, t));
  }
  return edges;
}

/// Three columns, one after another: every pair of edge values, then random values of all sizes.
column operands_for(type t, std::size_t rows) {
  std::mt19937_64 random{static_cast<std::uint64_t>(t)};
  const column edges = edge_values(t);
  const auto any = [&] {
    const std::uint64_t bits = random();
    if (!is_float(t)) return ir::convert(bits >> (random() % 64), type::u64, t);
    if (bits % 4 == 0)
      return ir::convert(bits >> 2 | bits << 60, type::u64, ir::unsigned_of_size(size_of(t)));
    return real_bits(
        std::ldexp(std::uniform_real_distribution{-1.0, 1.0}(random), static_cast<int>(bits % 20) - 3), t);
  };
  column all(3 * rows);
  std::ranges::generate(all, any);
  for (std::size_t n = 0; n < edges.size() * edges.size(); ++n) {
    all[n] = edges[n % edges.size()];
    all[rows + n] = edges[n / edges.size()];
  }
  return all;
}

/// Likewise, close to where the math functions overflow, underflow or have zeros.
column operands_near_limits(type t, std::size_t rows) {
  const bool is_float = t == type::f32;
  const long double largest = is_float ? FLT_MAX : DBL_MAX;
  const long double least = is_float ? FLT_TRUE_MIN : DBL_TRUE_MIN;
  std::vector<long double> centres{1,
                                   2,
                                   2.4570247382208006L,
                                   2.7476826467274127L,
                                   3.14358088834998L,
                                   4.0393618397405L,
                                   largest / (std::log(largest / std::log(largest)) - 1),
                                   std::log(2 * largest),
                                   std::numbers::pi};
  for (const long double end : {largest, least})
    centres.insert(centres.end(), {end, std::sqrt(end), std::log(end), std::log2(end), std::log10(end)});
  std::mt19937_64 random{3};
  const auto near = [&](long double x) {
    const double offset = std::uniform_real_distribution{-0.5, 0.5}(random);
    return static_cast<double>(x * (1 + std::ldexp(offset, -static_cast<int>(random() % (6 * size_of(t))))));
  };
  column all(3 * rows);
  for (std::size_t n = 0; n < rows; ++n) {
    all[n] = real_bits(near(centres[n % centres.size()]) * (random() % 2 == 0 ? 1 : -1), t);
    // The power that takes the first operand to an end of the range.
    const long double power =
        std::log(random() % 2 == 0 ? largest : least) / std::log(std::abs(real_value(all[n], t)));
    all[rows + n] = real_bits(near(power), t);
  }
  return all;
}

/// A row per item, or per group, which makes every value uniform.
ir::function kernel_for(type t, const std::vector<step>& steps, std::size_t rows, bool uniform) {
  ir::builder b;
  b.result.metadata.argument_bytes = sizeof(arguments);
  value row = b.emit(opcode::group_id, type::i64);
  if (!uniform)
    row = b.apply(opcode::add, b.apply_number(opcode::multiply, row, lanes),
                  b.cast(type::i64, b.emit(opcode::local_id, type::i32)));
  const auto cell = [&](std::size_t offset, std::size_t n) {
    const value index = b.apply_number(opcode::add, row, static_cast<std::int64_t>(n * rows));
    return b.emit(opcode::address, type::pointer, {b.argument(type::pointer, offset), index}, 8);
  };
  const std::uint64_t access = ir::encode(ir::access{.alignment = 8});
  std::vector<value> x;
  for (std::size_t n = 0; n < 3; ++n) {
    const value bits = b.emit(opcode::load, type::u64, {cell(offsetof(arguments, operands), n)}, access);
    x.push_back(is_float(t) ? b.emit(opcode::bit_cast, t, {b.cast(ir::unsigned_of_size(size_of(t)), bits)})
                            : b.cast(t, bits));
  }
  for (std::size_t n = 0; const auto& [op, result] : steps) {
    const auto& scalar = ir::describe(op).scalar;
    value y = b.emit(op, result, std::span{x}.first(scalar ? scalar->arity() : 1));
    if (result != type::boolean) y = b.emit(opcode::bit_cast, ir::unsigned_of_size(size_of(result)), {y});
    b.emit(opcode::store, type::none, {cell(offsetof(arguments, results), n++), b.cast(type::u64, y)},
           access);
  }
  return b.result;
}

std::vector<step> scalar_steps(type t, bool exact) {
  std::vector<step> steps;
  for (const ir::operation& row : ir::operations()) {
    if (!row.scalar || !row.scalar->accepts(t) || row.scalar->is_exact() != exact) continue;
    steps.push_back({row.op, row.scalar->rule == ir::scalar_rule::compare ? type::boolean : t});
  }
  return steps;
}

bool same(std::uint64_t a, std::uint64_t b, type t) {
  return a == b || (is_float(t) && std::isnan(real_value(a, t)) && std::isnan(real_value(b, t)));
}

std::vector<type> number_types() {
  std::vector<type> types;
  for (auto n = static_cast<int>(type::boolean); n <= static_cast<int>(type::f64); ++n)
    if (!ir::is_storage_float(static_cast<type>(n))) types.push_back(static_cast<type>(n));
  return types;
}

TEST_P(cpu_code, exact_operations_and_casts_give_the_folders_bits) {
  constexpr std::size_t rows = 2048;
  for (const type t : number_types()) {
    std::vector<step> steps = scalar_steps(t, true);
    for (const type to : number_types()) steps.push_back({opcode::cast, to});
    const column x = operands_for(t, rows);
    for (const bool uniform : {false, true}) {
      column results(steps.size() * rows);
      const arguments block{{}, x.data(), results.data()};
      ir::function f = kernel_for(t, steps, rows, uniform);
      run(f, &block, {lanes, 1, 1}, uniform ? rows : rows / lanes);
      for (std::size_t n = 0; n < results.size(); ++n) {
        const auto [op, result] = steps[n / rows];
        const std::array row{x[n % rows], x[rows + (n % rows)], x[(2 * rows) + (n % rows)]};
        const std::uint64_t expected =
            op == opcode::cast ? ir::convert(row[0], t, result) : ir::evaluate(op, t, row);
        if (same(results[n], expected, result)) continue;
        FAIL() << ir::describe(op).name << " from " << name_of(t) << " to " << name_of(result)
               << (uniform ? ", uniform" : "") << std::hex << ", of " << row[0] << ' ' << row[1] << ' '
               << row[2] << " gave " << results[n] << " for " << expected;
      }
    }
  }
}

struct reference {
  long double (*exact)(long double, long double);
  double allowed_ulps;
};

#define KJ_UNARY(name, ulps)                                        \
  {                                                                 \
    opcode::name, {                                                 \
      [](long double a, long double) { return ::name##l(a); }, ulps \
    }                                                               \
  }

/// The bounds that the manual states. None is above OpenCL's.
const std::map<opcode, reference>& references() {
  static const std::map<opcode, reference> table{
      {opcode::rsqrt, {[](long double a, long double) { return 1 / std::sqrt(a); }, 2}},
      // glibc's powl is wrong for an infinite base and a huge exponent.
      {opcode::pow,
       {[](long double a, long double b) {
          return std::isinf(a) ? std::pow(double(a), double(b)) : std::pow(a, b);
        },
        2}},
      {opcode::hypot, {::hypotl, 2}},
      {opcode::atan2, {::atan2l, 2}},
      KJ_UNARY(cbrt, 2),
      KJ_UNARY(exp, 2),
      KJ_UNARY(exp2, 2),
      KJ_UNARY(exp10, 2),
      KJ_UNARY(expm1, 2),
      KJ_UNARY(log, 2),
      KJ_UNARY(log2, 3),
      KJ_UNARY(log10, 2),
      KJ_UNARY(log1p, 2),
      KJ_UNARY(sin, 3),
      KJ_UNARY(cos, 3),
      KJ_UNARY(tan, 2),
      KJ_UNARY(asin, 2),
      KJ_UNARY(acos, 2),
      KJ_UNARY(atan, 2),
      KJ_UNARY(sinh, 2),
      KJ_UNARY(cosh, 2),
      KJ_UNARY(tanh, 2),
      KJ_UNARY(asinh, 2),
      KJ_UNARY(acosh, 2),
      KJ_UNARY(atanh, 2),
      KJ_UNARY(erf, 2),
      KJ_UNARY(erfc, 16),
      KJ_UNARY(tgamma, 16),
      KJ_UNARY(lgamma, 16)};  // NOLINT(concurrency-mt-unsafe): one thread calls it.
  return table;
}

template <class Real>
double error_in_ulps(long double got, long double exact) {
  using limits = std::numeric_limits<Real>;
  const auto rounded = static_cast<Real>(exact);
  if (std::isnan(exact) || std::isnan(got)) return std::isnan(exact) == std::isnan(got) ? 0 : HUGE_VAL;
  if (got == rounded) return std::signbit(got) == std::signbit(rounded) ? 0 : HUGE_VAL;
  const int exponent = std::clamp(std::ilogb(exact), limits::min_exponent - 1, limits::max_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(got - exact), limits::digits - 1 - exponent));
}

TEST_P(cpu_code, math_functions_stay_within_their_bounds) {
  constexpr std::size_t rows = 8192;
  for (const auto& [t, x] : {std::pair{type::f32, operands_for(type::f32, rows)},
                             {type::f64, operands_for(type::f64, rows)},
                             {type::f32, operands_near_limits(type::f32, rows)},
                             {type::f64, operands_near_limits(type::f64, rows)}}) {
    const std::vector<step> steps = scalar_steps(t, false);
    column results(steps.size() * rows);
    column uniform_results = results;
    const arguments block{{}, x.data(), results.data()};
    const arguments uniform_block{{}, x.data(), uniform_results.data()};
    run(kernel_for(t, steps, rows, false), &block, {lanes, 1, 1}, rows / lanes);
    run(kernel_for(t, steps, rows, true), &uniform_block, {lanes, 1, 1}, rows);

    for (std::size_t n = 0; n < results.size(); ++n) {
      const opcode op = steps[n / rows].op;
      const double a = real_value(x[n % rows], t);
      const double b = real_value(x[rows + (n % rows)], t);
      const reference& wanted = references().at(op);
      const long double exact = wanted.exact(a, b);
      const double got = real_value(results[n], t);
      const double ulps =
          t == type::f32 ? error_in_ulps<float>(got, exact) : error_in_ulps<double>(got, exact);
      if (ulps <= wanted.allowed_ulps && same(results[n], uniform_results[n], t)) continue;
      ADD_FAILURE() << ir::describe(op).name << " on " << name_of(t) << " of " << a << ", " << b << " gave "
                    << got << " for " << exact << ": " << ulps << " ULP; when uniform, "
                    << real_value(uniform_results[n], t);
      n += rows - 1 - (n % rows);
    }
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
