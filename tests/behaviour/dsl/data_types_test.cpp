// Pointers, arrays, vec, 16-bit floats, structs and strided views.
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "tests/support/kernels.hpp"

namespace {

struct point {
  float x, y;
};
KJ_STRUCT(point, x, y)

}  // namespace

namespace shapes {

enum class colour : std::uint8_t { red, green };

struct body {
  char tag;
  point at;
  double history[2][2];
  const int* weight;
  colour paint;
  bool alive;
};

struct [[gnu::packed]] wire {
  std::uint8_t kind;
  std::uint32_t length;
  double time;
  std::int16_t samples[2];
};

struct alignas(64) line {
  std::int32_t first;
  kerjit::vec<float, 4> rest;
};

}  // namespace shapes

KJ_STRUCT(shapes::body, tag, at, history, weight, paint, alive);
KJ_STRUCT(shapes::wire, kind, length, time, samples);
KJ_STRUCT(shapes::line, first, rest);

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using ints = std::vector<int>;
using floats = std::vector<float>;
using shapes::body;

TEST(pointers, are_values) {
  const ints got = output_of<int>(
      6, range{1},
      [](item<1> /*i*/, span<int> out, ptr<const int> in, ptr<const int> absent) {
        ptr<const int> p = in;
        $while (*p < 3) ++p;
        out[0] = p - in;
        p += 4;
        out[1] = *(p - 1) + p[1];
        $if (absent) p = absent;
        out[2] = (absent == nullptr) + 2 * (p != nullptr) + 4 * (p > in);
        ptr<int> target;
        $if (in[1] == 1)
          target = &out[3];
        else
          target = out.data() + 4;
        *target = 33;
        out[4] = reinterpret<std::uint8_t>(p)[4];
        out[5] = *where(absent != nullptr, absent, 9 + in);
      },
      upload(counting(10)), nullptr);
  EXPECT_EQ(got, (ints{3, 14, 7, 33, 8, 9}));
}

TEST(pointers, may_point_into_any_kind_of_memory) {
  const ints got = output_of<int>(3, nd_range{3, 3}, [](nd_item<1> it, span<int> out) {
    work_group_static<int> shared;
    private_array<int, 2> own;
    const auto id = it.get_local_id(0);
    const ptr<int> p = where(id == 0, &shared, where(id == 1, own + 1, out.data() + 2));
    *p = 10 + id;
    group_barrier(it.get_group());
    out[id] += shared + own[1];
  });
  EXPECT_EQ(got, (ints{10, 21, 22}));
}

TEST(pointers, memory_has_no_type) {
  const kernel pun{"pun", [](item<1> /*i*/, span<int> out, ptr<int> same) {
                     out[0] = 1;
                     reinterpret<float>(same)[0] = 1.0F;
                     out[1] = out[0];
                   }};
  const buffer<int> out = zeros<int>(2);
  shared_queue().launch(pun, range{1}, out, out);
  EXPECT_EQ(shared_queue().read(out), ints(2, 0x3f800000));
}

TEST(pointers, hints_and_promises_change_no_result) {
  constexpr int n = 1003;
  using quad = vec<int, 4>;
  const ints got = output_of<int>(
      4 * n, range{n},
      [](item<1> i, span<int> out, ptr<const int> in) {
        assume_no_alias(in);
        const ptr<const int> aligned = assume_aligned<16>(in);
        var<quad> x = load(reinterpret<quad>(aligned)[i], cache_hint::streaming);
        x[0] += aligned[4 * i + 1] + load(in[4 * i], cache_hint::global) +
                load(reinterpret<std::uint8_t>(in)[4], cache_hint::streaming);
        store(reinterpret<quad>(out)[i], x, cache_hint::streaming);
      },
      upload(counting(4 * n)));
  EXPECT_EQ(got, tabulate(4 * n, [](int k) { return k % 4 == 0 ? (3 * k) + 2 : k; }));
  KJ_EXPECT_ERROR(invalid, "assume_no_alias takes",
                  run_once<int>(1, [](span<int> out) { assume_no_alias(out.data() + 1); }));
}

TEST(arrays, are_zeroed_values_with_any_index) {
  const ints got = output_of<int>(70, range{70}, [](item<1> i, span<int> out) {
    private_array<int, 5> a{1, 2, 3};
    private_array<int, 5> b = a;
    a[i % 5] += 10;
    b[4] = 7;
    private_array<int[3], 100> large;
    large[i][i % 3] = 1000;
    out[i] = a[1] + a[(i + 1) % 5] + b[i % 5] + large[69 - i][0] + large[i][1];
  });
  EXPECT_EQ(got, tabulate(70, [](int i) {
              std::array a{1, 2, 3, 0, 0};
              const std::array b{1, 2, 3, 0, 7};
              a.at(i % 5) += 10;
              return a[1] + a.at((i + 1) % 5) + b.at(i % 5) + (i % 3 == 1 ? 1000 : 0);
            }));
}

TEST(arrays, with_constant_indices_take_no_memory) {
  const kernel blocked{"blocked", [](item<1> i, span<float> out, var<int> steps) {
                         private_array<float[4], 4> sums;
                         for (const auto k : loop(0, steps)) {
                           for (const auto n : loop(0, 16)) sums[n / 4][n % 4] += out[k] * n;
                         }
                         out[i] = sums[1][2] + sums[3][3];
                       }};
  EXPECT_EQ(blocked.info(shared_queue().get_device()).private_memory_bytes, 0);
  KJ_EXPECT_ERROR(invalid, "the limit is 262144", run_once<int>(1, [](span<int> out) {
                    private_array<int, 70'000> huge{uninitialized};
                    huge[out[0]] = 1;
                    out[0] = huge[0];
                  }));
}

TEST(arrays, a_constant_table_holds_any_bytes) {
  const std::array<point, 3> corners{{{0, -0.5F}, {1e-40F, 63}, {2, 34}}};
  const floats got = output_of<float>(3, range{3}, [&](item<1> i, span<float> out) {
    const auto table = constant_table(corners);
    out[i] = table[i].y + table.size() + constant_table(std::string_view{"\"?\\"})[i];
  });
  EXPECT_EQ(got, (floats{36.5, 129, 129}));
}

TEST(arrays, mdspan_follows_its_strides) {
  const buffer<int> in = upload(counting(60));
  const buffer<int> out = zeros<int>(12);
  const kernel slice{"slice", [](item<2> it, mdspan<int, 2> to, mdspan<const int, 3> from) {
                       const mdspan<const int, 2> dense{from.data(), {6, 10}};
                       to[it] = from(1, it[0], it[1]) + 100 * dense(it[0], from.extent(0));
                     }};
  shared_queue().launch(slice, range{3, 4}, strided_view{out, {3, 4}, {1, 3}},
                        strided_view{in, {2, 3, 4}, {30, 10, 2}});
  EXPECT_EQ(shared_queue().read(out), tabulate(12, [](int k) {
              return 30 + (10 * (k % 3)) + (2 * (k / 3)) + (100 * ((10 * (k % 3)) + 2));
            }));
}

TEST(arrays, shapes_take_integers_of_different_types) {
  const std::size_t rows = 2;
  const buffer<int> out = zeros<int>(8);
  const kernel number{"number", [](nd_item<2> it, mdspan<int, 2> to) {
                        to(it.get_global_id(0), it.get_global_id(1)) = it.get_global_linear_id() + 1;
                      }};
  shared_queue().launch(number, nd_range{{rows, 3}, {1U, 3L}}, strided_view{out, {rows, 3}, {2 * rows, 1}});
  EXPECT_EQ(shared_queue().read(out), (std::vector{1, 2, 3, 0, 4, 5, 6, 0}));
}

TEST(arrays, long_rows_are_covered_once_when_there_are_more_than_a_grid_holds) {
  constexpr int rows = 300'000;
  constexpr int columns = 2050;
  queue& q = shared_queue();
  if (!on_cuda()) GTEST_SKIP() << "only CUDA folds its grid";
  const buffer<std::uint8_t> cells{q, std::int64_t{rows} * columns};
  q.fill(cells, 0);
  q.launch(kernel{"mark", [](item<2> it, span<std::uint8_t> out) { out[it.get_linear_id()] += 1; }},
           range{rows, columns}, cells);
  EXPECT_EQ(q.reduce(cast<int>(cells == 1), plus{}).get(), rows * columns);
}

TEST(vectors, work_lane_by_lane) {
  using bytes = vec<std::uint8_t, 8>;
  using triple = vec<float, 3>;
  static_assert(alignof(bytes) == 8 && sizeof(triple) == 12 && alignof(vec<double, 4>) == 16);
  const auto wrapped = output_of<bytes>(
      1, range{1}, [](item<1> i, span<bytes> out, var<bytes> x) { out[i] = where(x > 4, x * 50, ~x); },
      bytes{1, 2, 3, 4, 5, 6, 7, 8});
  EXPECT_EQ(wrapped[0], (bytes{254, 253, 252, 251, 250, 44, 94, 144}));
  const auto got = output_of<triple>(3, range{3}, [](item<1> i, span<triple> out) {
    var<triple> v{i, 4, 9.0};
    v += sqrt(v * v) / 2;
    out[i] = fma(v, 2, var<triple>::filled(v[i]));
    out[i][2] = cast<int>(-v)[2];
  });
  EXPECT_EQ(got, (std::vector<triple>{{0, 12, -13}, {9, 18, -13}, {19.5, 25.5, -13}}));
}

template <class T>
void expect_host_arithmetic() {
  using pair = vec<T, 2>;
  constexpr int n = 4099;
  const auto random = [](int k) { return T::from_bits(static_cast<std::uint16_t>((k * 2654435761U) >> 13)); };
  const auto in = tabulate(n, [&](int k) { return pair{random(2 * k), random((2 * k) + 1)}; });
  const auto got = output_of<vec<T, 8>>(
      n - 1, range{n - 1},
      [](item<1> i, span<vec<T, 8>> out, span<const pair> x) {
        const auto a = x[i];
        const auto b = x[i + 1];
        const auto product = a * b - a;
        const auto fused = fma(a, b, b);
        out[i] = {(a + b)[0],  (a + b)[1],          product[0], product[1], fused[1], fma(a[1], b[1], b[1]),
                  a[0] / b[0], cast<T>(a[0] * 0.3F)};
      },
      upload(in));
  const auto same = [](T x, T y) {
    return x.bits() == y.bits() || (std::isnan(float{x}) && std::isnan(float{y}));
  };
  for (int i = 0; i + 1 < n; ++i) {
    const auto [a0, a1] = in[i].lanes;
    const auto [b0, b1] = in[i + 1].lanes;
    // An addend far below the product only breaks a tie, and must not be lost before it has.
    const long double boost = std::fminl(std::fmaxl(std::fabs(a1) * 0x1p-30L, 1), 0x1p98L);
    const T fused{std::fmal(a1, b1, b1 * boost)};
    const std::array expected{a0 + b0, a1 + b1, (a0 * b0) - a0, (a1 * b1) - a1,
                              fused,   fused,   a0 / b0,        T{a0 * 0.3F}};
    for (std::size_t k = 0; k < 8; ++k)
      ASSERT_TRUE(same(got[i][k], expected.at(k))) << "item " << i << ", result " << k;
  }
}

TEST(half_precision, pairs_and_scalars_round_as_the_host_does) {
  expect_host_arithmetic<half>();
  expect_host_arithmetic<bfloat16>();
}

TEST(half_precision, the_host_types_round_to_nearest_even) {
  EXPECT_EQ(half{1.0}.bits(), 0x3c00);
  EXPECT_EQ(half{2049}.bits(), 0x6800);
  EXPECT_EQ(half{2051}.bits(), 0x6802);
  EXPECT_EQ(half{65519.9}.bits(), 0x7bff);
  EXPECT_EQ(half{-65520}.bits(), 0xfc00);
  EXPECT_EQ(half{0x1.0001p-25}.bits(), 1);
  EXPECT_EQ(bfloat16{0x1.01000001p0}.bits(), 0x3f81);
  for (int bits = 0; bits <= 0x7f80; ++bits) {
    ASSERT_EQ(std::bit_cast<int>(float{bfloat16::from_bits(bits)}), bits << 16);
    ASSERT_TRUE(bits > 0x7c00 || half{float{half::from_bits(bits)}}.bits() == bits);
  }
}

TEST(bit_cast, keeps_the_bytes) {
  using u64 = std::uint64_t;
  const auto got = output_of<u64>(
      5, range{1},
      [](item<1> /*i*/, span<u64> out, var<u64> x, var<point> p) {
        const auto bytes = bit_cast<vec<std::int8_t, 8>>(x);
        out[0] = bytes[7] + bytes[1];
        out[1] = bit_cast<u64>(bit_cast<vec<half, 4>>(bytes));
        out[2] = bit_cast<u64>(p);
        out[3] = bit_cast<std::uint32_t>(bit_cast<point>(x).y);
        out[4] = bit_cast<u64>(cast<double>(p.x));
      },
      u64{0xff02030405060708}, point{1, -2});
  EXPECT_EQ(got,
            (std::vector<u64>{6, 0xff02030405060708, 0xc00000003f800000, 0xff020304, 0x3ff0000000000000}));
}

TEST(structs, have_the_hosts_layout_in_memory_as_locals_and_as_arguments) {
  const buffer<int> weights = upload(ints{5, 6});
  const body model{'m', {1, 2}, {{3, 4}, {5, 6}}, weights.data(), shapes::colour::green, true};
  const auto got = output_of<body>(
      2, range{2},
      [](item<1> i, span<body> out, var<body> given) {
        var<body> local = given;
        local.history[i][1] += given.weight[i];
        $if (i == 1) local.at = {given.at.y, given.history[i][0]};
        out[i] = local;
        out[i].tag += i;
        const ptr<body> p = &out[i];
        p->alive = p->paint == shapes::colour::green && i == 0;
        p->at = where(i == 0, var<point>{point{7, 8}}, p->at);
      },
      model);
  EXPECT_TRUE(got[0].tag == 'm' && got[0].at.x == 7 && got[0].at.y == 8 && got[0].history[0][1] == 9 &&
              got[0].history[1][1] == 6 && got[0].alive);
  EXPECT_TRUE(got[1].tag == 'n' && got[1].at.x == 2 && got[1].at.y == 5 && got[1].history[0][1] == 4 &&
              got[1].history[1][1] == 12 && !got[1].alive);
  EXPECT_EQ(got[1].weight, weights.data());
}

TEST(structs, may_be_packed_or_over_aligned) {
  using shapes::line, shapes::wire;
  static_assert(sizeof(wire) == 17 && sizeof(line) == 64);
  const auto packed = output_of<wire>(
      33, range{33},
      [](item<1> i, span<wire> out, var<wire> given, constant<wire> fixed) {
        out[i] = given;
        out[i].length += i;
        out[i].time *= fixed.time;
        out[i].samples[i % 2] -= fixed.length;
      },
      wire{1, 0x01020300, 0.5, {-3, 4}}, wire{0, 10, 3, {}});
  for (int i = 0; i < 33; ++i) {
    const wire expected{
        1,
        0x01020300U + i,
        1.5,
        {static_cast<std::int16_t>(i % 2 == 0 ? -13 : -3), static_cast<std::int16_t>(i % 2 == 0 ? 4 : -6)}};
    using bytes = std::array<char, sizeof(wire)>;
    EXPECT_EQ(std::bit_cast<bytes>(packed[i]), std::bit_cast<bytes>(expected)) << i;
  }
  const auto aligned = output_of<line>(2, nd_range{2, 2}, [](nd_item<1> it, span<line> out) {
    work_group_static<char[3]> before;
    work_group_static<line[2]> lines;
    const auto id = it.get_local_id(0);
    before[id] = 1;
    lines[id] = {(&lines[id]).bits() % 64 + id, var<vec<float, 4>>::filled(id + 0.5)};
    group_barrier(it.get_group());
    out[id] = lines[before[id] - id];
  });
  EXPECT_TRUE(aligned[0].first == 1 && aligned[0].rest[3] == 1.5 && aligned[1].first == 0 &&
              aligned[1].rest[0] == 0.5);
}

TEST(inline_ptx, has_typed_operands_several_outputs_and_a_fallback) {
  using u32 = std::uint32_t;
  const auto carries = output_of<u32>(4, range{2}, [](item<1> i, span<u32> out) {
    var<u32> low = ~0U;
    var<u32> high = 7;
    const var<u32> step = i;
    ptx("add.cc.u32 %0, %0, %2; addc.u32 %1, %1, 0;", outputs{low, high}, inputs{step}, [&] {
      low += step;
      high += low < step;
    });
    out[2 * i] = low;
    out[2 * i + 1] = high;
  });
  EXPECT_EQ(carries, (std::vector<u32>{~0U, 7, 0, 8}));
  KJ_EXPECT_ERROR(invalid, "names %1, but has 1 operands",
                  run_once<int>(1, [](span<int> out) { ptx("mov.u32 %0, %1;", outputs{out[0]}, inputs{}); }));
}

TEST(inline_ptx, reaches_the_tensor_cores_or_is_refused_by_name) {
  // One warp multiplies 16 x 16 by 16 x 8: cp.async to work-group memory, ldmatrix, mma.
  const kernel product{"tensor product",
                       [](nd_item<1> it, span<float> c, span<const half> a, span<const half> b) {
                         work_group_static<half[16][16]> tile;
                         const auto lane = it.get_local_id(0);
                         ptx("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;", outputs{},
                             inputs{shared_address(&tile[lane / 2][lane % 2 * 8]), &a[lane * 8]});
                         group_barrier(it.get_group());
                         var<vec<std::uint32_t, 4>> left;
                         ptx("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];",
                             outputs{left}, inputs{shared_address(&tile[lane % 16][lane / 16 * 8])});
                         const auto right = reinterpret<std::uint32_t>(b).subspan(lane / 4 * 8 + lane % 4);
                         var<vec<float, 4>> sum;
                         ptx("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, "
                             "%6, %7}, {%8, %9}, {%0, %1, %2, %3};",
                             outputs{sum}, inputs{left, right[0], right[4]});
                         for (int k = 0; k < 4; ++k)
                           c[(lane / 4 + k / 2 * 8) * 8 + lane % 4 * 2 + k % 2] = sum[k];
                       }};
  const auto a = tabulate(256, [](int k) { return half{(k * 7 % 11) - 5}; });
  const auto b = tabulate(128, [](int k) { return half{(k * 5 % 13) - 6}; });
  const buffer<float> c = zeros<float>(128);
  const auto launch = [&] { shared_queue().launch(product, nd_range{32, 32}, c, upload(a), upload(b)); };
  if (!on_cuda()) {
    EXPECT_TRUE(fails_with(errc::kernel_not_supported, {"tensor product", "inline PTX"}, launch));
    return;
  }
  launch();
  EXPECT_EQ(shared_queue().read(c), tabulate(128, [&](int k) {
              const auto row = a.begin() + (k / 8 * 16);
              return std::inner_product(row, row + 16, b.begin() + (k % 8 * 16), 0.0F);
            }));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
