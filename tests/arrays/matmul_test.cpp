// matmul, on small whole numbers, whose products every type holds exactly.

#include "tests/arrays/arrays.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

/// Of each pair of matrices. Either side may have a single one.
numbers product_of(const numbers& a, const numbers& b, i64 rows, i64 columns, i64 depth) {
  const i64 lefts = std::ssize(a) / (rows * depth);
  const i64 rights = std::ssize(b) / (depth * columns);
  numbers c(std::max(lefts, rights) * rows * columns);
  for (i64 row = 0; row < std::ssize(c) / columns; ++row) {
    for (i64 k = 0; k < depth; ++k) {
      const double left = a[((row % (lefts * rows)) * depth) + k];
      const double* const right = &b[((row / rows % rights * depth) + k) * columns];
      double* const sums = &c[row * columns];
      for (i64 n = 0; n < columns; ++n) sums[n] += left * right[n];
    }
  }
  return c;
}

template <class A, class B = A>
void expect_product(arrays& test, i64 rows, i64 columns, i64 depth) {
  const auto a = test.drawn<A>({rows, depth}, std::is_unsigned_v<A> ? 0 : -3);
  const auto b = test.drawn<B>({depth, columns});
  EXPECT_TRUE(agree(test.read(matmul(a, b)), product_of(test.read(a), test.read(b), rows, columns, depth)))
      << rows << " x " << columns << " x " << depth << " of " << typeid(A).name();
}

TEST_P(arrays, matmul_takes_any_shape) {
  for (const auto& [rows, columns, depth] :
       {std::array{70, 50, 33}, {300, 261, 1}, {1, 2100, 40}, {90, 1, 300}, {3, 5, 70'001}, {260, 264, 257}})
    expect_product<bfloat16>(*this, rows, columns, depth);
  EXPECT_EQ(read(matmul(ndarray<float, 2>{q, {2, 0}}, ndarray<float, 2>{q, {0, 2}}) + 1), numbers(4, 1));
  EXPECT_EQ(read(matmul(ndarray<float, 2>{q, {0, 3}}, drawn<float>({3, 2}))), numbers{});
}

TEST_P(arrays, matmul_takes_every_type_of_mma) {
  expect_product<float>(*this, 40, 30, 50);
  expect_product<double>(*this, 40, 30, 50);
  expect_product<half>(*this, 40, 30, 50);
  expect_product<tfloat32>(*this, 40, 30, 50);
  expect_product<float8_e4m3, float8_e5m2>(*this, 40, 30, 50);
  expect_product<std::uint8_t, std::int8_t>(*this, 40, 30, 50);
  expect_product<float, std::int8_t>(*this, 40, 30, 50);
}

TEST_P(arrays, matmul_broadcasts_its_leading_dimensions) {
  const auto a = drawn<half>({2, 3, 2, 9, 16});
  const auto b = drawn<half>({2, 3, 2, 16, 8});
  EXPECT_TRUE(agree(read(matmul(a, b)), product_of(read(a), read(b), 9, 8, 16)));
  const auto one = b.slice(0, 0, 0, all, all);
  EXPECT_TRUE(agree(read(matmul(a, one)), product_of(read(a), read(one), 9, 8, 16)));
  // No two of the three leading dimensions can be joined.
  const auto some = b.slice(all, between{0, 1}, all, all, all);
  EXPECT_TRUE(agree(read(matmul(a, some)), product_of(read(a), read(some + (b * 0)), 9, 8, 16)));
  const auto vector = one.slice(all, 1);
  EXPECT_TRUE(agree(read(matmul(a, vector)), product_of(read(a), read(vector), 9, 1, 16)));
  EXPECT_TRUE(agree(read(matmul(vector, b)), product_of(read(vector), read(b), 1, 8, 16)));
  EXPECT_TRUE(agree(read(matmul(vector, vector)), product_of(read(vector), read(vector), 1, 1, 16)));
}

TEST_P(arrays, matmul_takes_any_strides_and_overlap) {
  const auto x = drawn<float>({60, 60});
  const auto left = transposed(x).slice(between{59, -1, -1}, between{0, 60, 2});
  const auto right = x.slice(between{0, 30}, all);
  const numbers expected = product_of(read(left), read(right), 60, 60, 30);
  q.assign(transposed(x), matmul(left, right));
  EXPECT_TRUE(agree(read(transposed(x)), expected));
}

TEST_P(arrays, what_surrounds_a_product_is_computed_with_it) {
  const auto x = drawn<bfloat16>({70, 40});
  const auto w = drawn<bfloat16>({2, 50, 40});
  const auto bias = drawn<float>({50});
  const auto gate = matmul(x, transposed(w.slice(0, all, all)));
  const auto up = matmul(x, transposed(w.slice(1, all, all)));
  const ndarray<float, 2> g{q, {70, 50}, q.read(gate)};
  const ndarray<float, 2> u{q, {70, 50}, q.read(up)};
  const auto clipped = [](var<float> v, const var<i64>& row) {
    $assert(row < 70);
    $while (v > 8) v -= 8;
    return v;
  };
  const auto around = [&](const auto& a, const auto& b) {
    return elementwise(clipped, (0.5F * a * b) + bias, reshaped(iota{70}, {70, 1}));
  };
  const auto sum = drawn<float>({70, 50});
  const ndarray<bool, 2> signs{q, sum.extents()};
  const numbers expected = read(sum + around(g, u));
  q.assign(std::tie(sum, signs), std::tuple{sum + around(gate, up), gate > 0});
  EXPECT_TRUE(agree(read(sum), expected));
  EXPECT_TRUE(agree(read(signs), read(g > 0)));
  EXPECT_TRUE(agree(read(matmul(max(gate, 0.0F), transposed(up))),
                    product_of(read(max(g, 0.0F)), read(transposed(u)), 70, 70, 50)));
  EXPECT_TRUE(
      agree(read(gate - reduce(gate, maximum{}, along{1})), read(g - q.reduce(g, maximum{}, along{1}))));
}

template <class T>
void expect_rows_by_vector(arrays& test, i64 rows, i64 depth) {
  const auto w = test.drawn<T>({rows, depth});
  const auto x = test.drawn<T>({depth});
  const numbers expected = product_of(test.read(w), test.read(x), rows, 1, depth);
  EXPECT_TRUE(agree(test.read(matmul(w, x)), expected)) << rows << " x " << depth;
}

TEST_P(arrays, matmul_takes_many_rows_by_a_vector) {
  // Less than a step; whole steps; a team of warps with a ragged step.
  for (const i64 depth : {40, 512, 2312}) expect_rows_by_vector<bfloat16>(*this, 131, depth);
  expect_rows_by_vector<std::int8_t>(*this, 131, 48);
}

TEST_P(arrays, two_products_by_a_vector_keep_their_places) {
  // The second depth is too odd for them to share a kernel.
  for (const i64 depth : {132, 131}) {
    const auto x = drawn<float>({depth});
    const auto w = drawn<float>({3, depth, depth});
    const auto times = [&](int n) { return matmul(x, transposed(w.slice(n, all, all))); };
    const auto stored = [&](int n) { return buffer{q, q.read(times(n))}; };
    const auto first = times(0);
    EXPECT_TRUE(agree(read(first - times(1) - (2 * times(2)) + (3 * first)),
                      read((4 * stored(0)) - stored(1) - (2 * stored(2)))));
    const numbers expected = read(x + stored(0) - stored(1));
    q.assign(x, x + first - times(1));
    EXPECT_TRUE(agree(read(x), expected));
  }
}

TEST_P(arrays, matmul_names_the_shapes_that_it_refuses) {
  const auto a = drawn<float>({2, 3, 4});
  KJ_EXPECT_ERROR(invalid, "(2, 3, 4) and (2, 3, 4)", std::ignore = matmul(a, a));
  KJ_EXPECT_ERROR(invalid, "(2, 3, 4) and (3, 4, 5)", std::ignore = matmul(a, drawn<float>({3, 4, 5})));
  KJ_EXPECT_ERROR(invalid, "(2, 3, 3)", q.assign(a, matmul(a, transposed(a))));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
