// Every row of the operation table, on every type and on edge values: host C++, the folder and the device.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>

#include "dsl/ir/evaluate.hpp"
#include "dsl/ir/operation.hpp"
#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using ir::opcode;
using ir::type;
using bits = std::uint64_t;
using operand_bits = std::array<bits, 3>;

constexpr std::array number_types{type::boolean, type::i8,  type::u8,  type::i16, type::u16,
                                  type::i32,     type::u32, type::i64, type::u64, type::f16,
                                  type::bf16,    type::f32, type::f64};

double as_double(bits x, type t) { return std::bit_cast<double>(ir::convert(x, t, type::f64)); }

std::vector<bits> edge_values(type t) {
  std::vector<bits> values;
  if (ir::is_float(t)) {
    constexpr double inf = std::numeric_limits<double>::infinity();
    for (const double x :
         {0.0,    1.0,    0.5,    2.5,   0.1,   7.5,    3.0,  100.25, 255.5, 65519.0, 0x1.01000001p0,
          0x1p31, 0x1p32, 0x1p63, 1e-20, 1e-41, 1e-310, 3e38, 1e300,  inf}) {
      values.push_back(ir::convert(std::bit_cast<bits>(x), type::f64, t));
      values.push_back(ir::convert(std::bit_cast<bits>(-x), type::f64, t));
    }
    values.push_back(ir::convert(std::bit_cast<bits>(std::nan("")), type::f64, t));
  } else {
    for (const bits x : {0UL, 1UL, 2UL, 7UL, 31UL, 32UL, 63UL, 64UL, 0x80UL, 0x8000UL, 0x1010001UL,
                         0x7fffffffUL, 0x80000000UL, 0x123456789abcdef1UL, ~0UL >> 1, 1UL << 63}) {
      values.push_back(ir::convert(x, type::u64, t));
      values.push_back(ir::convert(-x, type::u64, t));
    }
  }
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

/// One operation or conversion at one type.
struct row {
  opcode op;
  type from;
  type to;

  [[nodiscard]] bits folded(const operand_bits& x) const {
    return op == opcode::cast ? ir::convert(x[0], from, to) : ir::evaluate(op, from, x);
  }

  [[nodiscard]] var<bits> traced(const std::array<var<bits>, 3>& x) const {
    const auto operand = [&](std::size_t n) {
      const detail::handle narrow = detail::convert(ir::unsigned_of_size(ir::size_of(from)), x.at(n).node);
      return from == type::boolean ? detail::convert(from, narrow)
                                   : detail::emit(opcode::bit_cast, from, {narrow});
    };
    const std::array operands{operand(0), operand(1), operand(2)};
    const std::size_t arity = op == opcode::cast ? 1 : ir::describe(op).scalar->arity();
    const detail::handle result =
        detail::emit(op, to, detail::list<const detail::handle>{operands.data(), arity}, 0);
    return var<bits>{detail::convert(
        type::u64, detail::emit(opcode::bit_cast, ir::unsigned_of_size(ir::size_of(to)), {result}))};
  }

  /// Signed overflow is the one thing that kerjit leaves undefined.
  [[nodiscard]] bool is_defined(const operand_bits& x) const {
    if (!ir::is_signed(from) || op == opcode::cast) return true;
    const auto exact = [&](bits n) {
      return __int128_t{static_cast<std::int64_t>(ir::convert(n, from, type::i64))};
    };
    const __int128_t a = exact(x[0]);
    const __int128_t b = exact(x[1]);
    const std::map<opcode, __int128_t> results{{opcode::add, a + b},
                                               {opcode::subtract, a - b},
                                               {opcode::multiply, a * b},
                                               {opcode::negate, -a},
                                               {opcode::abs, -a},
                                               {opcode::divide, b == -1 ? -a : 0},
                                               {opcode::modulo, b == -1 ? -a : 0}};
    return !results.contains(op) || exact(static_cast<bits>(results.at(op))) == results.at(op);
  }

  /// In units in the last place: the larger of OpenCL's and CUDA's bounds, and one for the host's own error.
  [[nodiscard]] double allowed_error() const {
    if (op == opcode::cast || ir::describe(op).scalar->is_exact()) return 0;
    const bool is_hard = op == opcode::pow || op == opcode::erf || op == opcode::erfc ||
                         op == opcode::tgamma || op == opcode::lgamma;
    return is_hard ? 17 : 7;
  }

  [[nodiscard]] bool agrees(bits got, bits expected) const {
    if (got == expected || !ir::is_float(to)) return got == expected;
    const double x = as_double(got, to);
    const double y = as_double(expected, to);
    if (std::isnan(x) || std::isnan(y)) return std::isnan(x) && std::isnan(y);
    const double distance = std::signbit(x) == std::signbit(y)
                                ? static_cast<double>(std::max(got, expected) - std::min(got, expected))
                                : 1e9;
    if (allowed_error() > 0 && x == y) return true;
    // Near its zeros, no library bounds lgamma's relative error.
    return distance <= allowed_error() ||
           (op == opcode::lgamma && std::fabs(x - y) < (to == type::f32 ? 1e-6 : 1e-14));
  }
};

std::vector<row> rows_from(type from) {
  std::vector<row> rows;
  for (const ir::operation& each : ir::operations()) {
    if (each.scalar && each.scalar->accepts(from))
      rows.push_back({each.op, from, each.scalar->rule == ir::scalar_rule::compare ? type::boolean : from});
  }
  for (const type to : number_types) rows.push_back({opcode::cast, from, to});
  return rows;
}

std::vector<operand_bits> operands_for(type t) {
  const std::vector<bits> values = edge_values(t);
  std::vector<operand_bits> all;
  for (const bits a : values) {
    for (const bits b : values) all.push_back({a, b, values[all.size() * 7 % 101 % values.size()]});
  }
  return all;
}

void expect_results(const std::vector<row>& rows, const std::vector<operand_bits>& operands,
                    const std::vector<bits>& got) {
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const row& each = rows[r];
    for (std::size_t n = 0; n < operands.size(); ++n) {
      const operand_bits& x = operands[n];
      const bits result = got[(r * operands.size()) + n];
      if (!each.is_defined(x) || each.agrees(result, each.folded(x))) continue;
      ADD_FAILURE() << ir::describe(each.op).name << " from " << ir::name_of(each.from) << " to "
                    << ir::name_of(each.to) << std::hex << " of " << x[0] << ", " << x[1] << ", " << x[2]
                    << " gives " << result << ", not " << each.folded(x);
      break;
    }
  }
}

class operation_table : public testing::TestWithParam<type> {};

TEST_P(operation_table, the_device_agrees_with_the_folder) {
  const std::vector<row> rows = rows_from(GetParam());
  const std::vector<operand_bits> operands = operands_for(GetParam());
  const auto count = static_cast<std::int64_t>(operands.size());
  using triple = vec<bits, 3>;
  const auto on_device =
      upload(tabulate(static_cast<int>(count), [&](int n) { return std::bit_cast<triple>(operands[n]); }));
  expect_results(rows, operands,
                 output_of<bits>(
                     rows.size() * count, range{count},
                     [&](item<1> i, span<bits> out, span<const triple> x) {
                       for (std::size_t r = 0; r < rows.size(); ++r)
                         out[static_cast<std::int64_t>(r) * count + i] =
                             rows[r].traced({x[i][0], x[i][1], x[i][2]});
                     },
                     on_device));
}

TEST_P(operation_table, a_constant_operand_changes_nothing) {
  std::vector<row> rows = rows_from(GetParam());
  std::erase_if(rows, [](const row& each) {
    return each.op == opcode::cast || ir::describe(each.op).scalar->arity() == 1 || each.allowed_error() > 0;
  });
  const std::vector<bits> values = edge_values(GetParam());
  std::vector<bits> constants;
  for (const std::int64_t n : {0, 1, -1, 2, 32}) constants.push_back(ir::convert(n, type::i64, GetParam()));
  std::vector<operand_bits> operands;
  for (const bits b : constants) {
    for (const bits a : values) operands.push_back({a, b, a});
  }
  const auto count = static_cast<std::int64_t>(values.size());
  expect_results(rows, operands,
                 output_of<bits>(
                     rows.size() * operands.size(), range{count},
                     [&](item<1> i, span<bits> out, span<const bits> x) {
                       std::int64_t next = 0;
                       for (const row& each : rows) {
                         for (const bits b : constants)
                           out[count * next++ + i] = each.traced({x[i], b, x[i]});
                       }
                     },
                     upload(values)));
}

TEST_P(operation_table, constants_keep_their_bits) {
  const std::vector<bits> values = edge_values(GetParam());
  const std::size_t size = ir::size_of(GetParam());
  const auto got = run_once<bits>(values.size(), [&](span<bits> out) {
    for (std::size_t n = 0; n < values.size(); ++n) {
      detail::handle place = detail::bind(detail::memory_initializer((&out[n]).node, size), GetParam());
      detail::assign(place, detail::literal(GetParam(), values[n]));
    }
  });
  EXPECT_EQ(got, values);
}

INSTANTIATE_TEST_SUITE_P(on, operation_table, testing::ValuesIn(number_types),
                         [](const auto& each) { return std::string{ir::name_of(each.param)}; });

template <class T>
bits bits_of(T x) {
  bits result = 0;
  std::memcpy(&result, &x, sizeof x);
  return result;
}

/// Where C++ defines a result, the folder gives it.
template <class T>
void expect_host_results() {
  constexpr type t = detail::type_of<T>;
  for (const operand_bits& x : operands_for(t)) {
    T a;
    T b;
    std::memcpy(&a, &x[0], sizeof a);
    std::memcpy(&b, &x[1], sizeof b);
    const auto expect = [&](opcode op, auto host) {
      const row each{op, t, detail::type_of<decltype(host())>};
      if (each.is_defined(x)) {
        ASSERT_TRUE(each.agrees(each.folded(x), bits_of(host())))
            << ir::describe(op).name << ' ' << a << ' ' << b;
      }
    };
    expect(opcode::add, [&] { return a + b; });
    expect(opcode::subtract, [&] { return a - b; });
    expect(opcode::multiply, [&] { return a * b; });
    expect(opcode::negate, [&] { return -a; });
    expect(opcode::less, [&] { return a < b; });
    expect(opcode::not_equal, [&] { return a != b; });
    expect(opcode::cast, [&] { return static_cast<float>(a); });
    if (b != 0) expect(opcode::divide, [&] { return a / b; });
    if constexpr (std::is_integral_v<T>) {
      const bool in_range = x[1] < 8 * sizeof(T);
      if (b != 0) expect(opcode::modulo, [&] { return a % b; });
      expect(opcode::max, [&] { return std::max(a, b); });
      expect(opcode::cast, [&] { return static_cast<std::int8_t>(a); });
      expect(opcode::shift_left, [&] { return in_range ? a << b : 0; });
      expect(opcode::shift_right, [&] { return in_range ? a >> b : -static_cast<T>(std::cmp_less(a, 0)); });
    } else {
      expect(opcode::modulo, [&] { return std::fmod(a, b); });
      if (a != b) expect(opcode::min, [&] { return std::fmin(a, b); });
      expect(opcode::cast, [&] {
        return std::isnan(a) ? 0 : static_cast<int>(std::clamp<double>(a, -0x1p31, 0x1p31 - 1));
      });
    }
  }
}

TEST(folder, agrees_with_host_cxx) {
  expect_host_results<std::int32_t>();
  expect_host_results<std::uint32_t>();
  expect_host_results<std::int64_t>();
  expect_host_results<std::uint64_t>();
  expect_host_results<float>();
  expect_host_results<double>();
}

template <class T>
void expect_cmath() {
  using results = vec<T, 10>;
  const std::vector<operand_bits> operands = operands_for(detail::type_of<T>);
  const auto number = [](bits x) { return static_cast<T>(as_double(x, detail::type_of<T>)); };
  const auto in = tabulate(static_cast<int>(operands.size()),
                           [&](int n) { return vec<T, 2>{number(operands[n][0]), number(operands[n][1])}; });
  const auto all = [](auto x, auto y, auto shift, auto exponent, auto whole, auto& out) {
    using std::fdim, std::nextafter, std::logb, std::ldexp, std::frexp, std::modf, std::isnan, std::isinf,
        std::isfinite, std::isnormal, std::signbit;
    out[0] = fdim(x, y), out[1] = nextafter(x, y), out[2] = logb(x), out[3] = ldexp(x, shift),
    out[4] = ldexp(x, 8 * shift);
    out[5] = frexp(x, &exponent), out[6] = exponent * isfinite(x);
    out[7] = modf(x, &whole), out[8] = whole;
    out[9] = isnan(x) + (2 * isinf(x)) + (4 * isnormal(x)) + (8 * signbit(x));
  };
  const auto got = output_of<results>(
      in.size(), range{in.size()},
      [&](item<1> i, span<results> out, span<const vec<T, 2>> x) {
        all(x[i][0], x[i][1], cast<int>(i % 41 * 7 - 150), var<int>{}, var<T>{}, out[i]);
      },
      upload(in));
  const row exact{opcode::cast, detail::type_of<T>, detail::type_of<T>};
  for (std::size_t n = 0; n < in.size(); ++n) {
    results expected{};
    all(in[n][0], in[n][1], static_cast<int>(n % 41 * 7) - 150, 0, T{}, expected);
    for (std::size_t k = 0; k < 10; ++k) {
      ASSERT_TRUE(exact.agrees(bits_of(got[n][k]), bits_of(expected[k])))
          << "result " << k << " of " << in[n][0] << ", " << in[n][1] << " is " << got[n][k];
    }
  }
}

TEST(math, the_functions_that_take_floats_apart_agree_with_cmath) {
  expect_cmath<float>();
  expect_cmath<double>();
}

template <class T>
void expect_signs_kept() {
  constexpr T least = std::numeric_limits<T>::denorm_min();
  const std::vector<T> in{-least, least, T{-0.0}, T{0}, -3 * least};
  using results = vec<T, 11>;
  const auto got = output_of<results>(
      in.size(), range{in.size()},
      [](item<1> i, span<results> out, span<const T> tiny) {
        const var<T> x = tiny[i];
        out[i] = {sin(x),   tan(x),   asin(x),  atan(x),  sinh(x), tanh(x),
                  asinh(x), atanh(x), expm1(x), log1p(x), erf(x)};
      },
      upload(in));
  for (std::size_t n = 0; n < in.size(); ++n) {
    for (std::size_t k = 0; k < 11; ++k)
      EXPECT_EQ(std::signbit(got[n][k]), std::signbit(in[n])) << "result " << k << " of " << in[n];
  }
}

TEST(math, functions_through_zero_keep_the_sign_of_the_smallest_numbers) {
  expect_signs_kept<float>();
  expect_signs_kept<double>();
}

TEST(math, only_products_that_feed_one_sum_are_fused) {
  const auto residues = [](item<1> i, span<float> out, var<float> x) {
    out[i] = x * x - 1;
    out[i + 1] = 1 - var{1.0F + 0x1p-12F} * (1.0F + 0x1p-12F);
    const auto shared = x * x;
    out[i + 2] = shared - 1;
    out[i + 3] = shared;
  };
  constexpr float x = 1 + 0x1p-12F;
  constexpr float exact = 0x1p-11F + 0x1p-24F;
  EXPECT_EQ(output_of<float>(4, range{1}, residues, x), (std::vector{exact, -exact, 0x1p-11F, 1 + 0x1p-11F}));
  const buffer<float> out = zeros<float>(4);
  shared_queue().launch(kernel{"unfused", properties{no_contraction}, residues}, range{1}, out, x);
  EXPECT_EQ(shared_queue().read(out), (std::vector{0x1p-11F, -0x1p-11F, 0x1p-11F, 1 + 0x1p-11F}));
}

TEST(math, fast_forms_are_close) {
  constexpr int n = 200;
  const auto mixture = [](auto x) {
    using std::exp, std::log, std::sin, std::sqrt, std::tanh, std::pow, std::exp2;
    return (exp(x) + log(x) + sin(x) + tanh(x) + pow(x, x) + exp2(x)) / sqrt(x);
  };
  const buffer<float> whole = zeros<float>(n);
  shared_queue().launch(kernel{"fast", properties{fast_math},
                               [&](item<1> i, span<float> out) { out[i] = mixture(0.5F + i / 100.0F); }},
                        range{n}, whole);
  const auto per_kernel = shared_queue().read(whole);
  const auto per_call = output_of<float>(n, range{n}, [](item<1> i, span<float> out) {
    const auto x = 0.5F + i / 100.0F;
    out[i] = (fast::exp(x) + fast::log(x) + fast::sin(x) + fast::tanh(x) + fast::pow(x, x) + fast::exp2(x)) *
             fast::rsqrt(x);
  });
  for (int i = 0; i < n; ++i) {
    EXPECT_NEAR(per_kernel[i], mixture(0.5 + (i / 100.0)), 2e-3);
    EXPECT_NEAR(per_call[i], mixture(0.5 + (i / 100.0)), 2e-3);
  }
}

TEST(math, bit_functions_give_known_values) {
  using u32 = std::uint32_t;
  const auto got = output_of<std::int64_t>(
      10, range{1},
      [](item<1> /*i*/, span<std::int64_t> out, var<u32> x, var<u32> y) {
        int n = 0;
        for (const var<std::int64_t>& result : std::initializer_list<var<std::int64_t>>{
                 byte_permute(x, y, y >> 16 ^ 0xf040U), dp4a(x, y, 10), dp4a(cast<int>(x), cast<int>(y), 10),
                 dp4a(cast<int>(x), y, 0), popcount(cast<std::int8_t>(x >> 24)),
                 countl_zero(cast<std::uint16_t>(x)), countr_zero(y - 1), countr_zero(cast<short>(0 * x)),
                 x << (cast<std::int64_t>(x) << 32), lround(-2.5F + 0 * x)}) {
          out[n++] = result;
        }
      },
      0xff020304U, 0x80060501U);
  EXPECT_EQ(got, (std::vector<std::int64_t>{0x80040106, 32681, 169, -97, 8, 6, 8, 16, 0, -3}));
}

TEST(math, dp4a_is_exact_for_extreme_and_for_masked_bytes) {
  using u32 = std::uint32_t;
  static constexpr std::array words{0xffffffffU, 0x80808080U, 0x7f7f7f7fU, 0x01ff807fU};
  static constexpr std::array masks{0xffffffffU, 0x7f7f7f7fU, 0x7fff7fffU};
  constexpr int each = 4 * masks.size();
  const auto got = output_of<int>(16 * each, range{16}, [](item<1> i, span<int> out) {
    const var<u32> a = constant_table(words)[i / 4];
    const var<u32> b = constant_table(words)[i % 4];
    int n = 0;
    for (const u32 mask : masks) {
      for (const var<int>& dot : std::initializer_list<var<int>>{
               dp4a(a & mask, b, 5), dp4a(a & mask, cast<int>(b), 5), dp4a(cast<int>(b), a & mask, 5),
               dp4a(cast<int>(a & mask), cast<int>(b), 5)})
        out[(i * each) + n++] = dot;
    }
  });
  for (int n = 0; n < 16 * each; ++n) {
    const auto byte = [](u32 word, int k, bool is_signed) {
      return is_signed ? int{static_cast<std::int8_t>(word >> (8 * k))}
                       : static_cast<int>(word >> (8 * k) & 0xff);
    };
    int expected = 5;
    for (int k = 0; k < 4; ++k)
      expected += byte(words[n / each / 4] & masks[n % each / 4], k, n % 4 == 3) *
                  byte(words[n / each % 4], k, n % 4 != 0);
    EXPECT_EQ(got[n], expected) << n;
  }
}

TEST(math, a_negated_id_shifts_right) {
  const auto got = output_of<int>(
      70, nd_range{70, 70},
      [](nd_item<1> it, span<int> out, span<const int> in) {
        const auto i = it.get_global_id(0);
        $if (i < in.size()) {
          $if (in[i] > 0) out[i] = 1;
          out[i] += in[i] + ((0 - i) >> 5);
        }
      },
      upload(std::vector(70, 9)));
  EXPECT_EQ(got, tabulate(70, [](int i) { return 10 + (-i >> 5); }));
}

TEST(math, the_random_generator_is_philox) {
  using block = vec<std::uint32_t, 4>;
  // The known answers that its authors publish with Random123.
  const auto got = output_of<block>(
      3, range{1},
      [](item<1> /*i*/, span<block> out, var<bits> zero) {
        out[0] = random_stream{zero, zero}.bits4();
        out[1] = philox(~var<block>{}, ~zero);
        out[2] = random_stream{0x299f31d0a4093822 + zero, 0x0370734413198a2e, 0x85a308d3243f6a88}.bits4();
      },
      0);
  EXPECT_EQ(got, (std::vector<block>{{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
                                     {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
                                     {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}));

  constexpr int n = 40'000;
  const auto moments = output_of<double>(3, range{n}, [](item<1> i, span<double> out) {
    random_stream stream{42, i};
    atomic_ref{out[0]} += stream.uniform() / n;
    const auto normal = stream.normal4();
    atomic_ref{out[1]} += (normal[0] + normal[3]) / n;
    atomic_ref{out[2]} += normal[1] * normal[1] / n;
  });
  EXPECT_NEAR(moments[0], 0.5, 0.01);
  EXPECT_NEAR(moments[1], 0, 0.03);
  EXPECT_NEAR(moments[2], 1, 0.03);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
