// ndarray, slices, reshaping and negative strides, against plain loops on the host.
#include <algorithm>
#include <array>
#include <complex>
#include <random>

#include "runtime/transfer/dlpack_abi.hpp"
#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using i64 = std::int64_t;
using part = between<i64, i64, i64>;

/// Dense and row-major.
struct host_array {
  [[nodiscard]] host_array sliced(const std::array<part, 3>& parts) const {
    std::array<std::vector<i64>, 3> kept;
    for (std::size_t d = 0; d < 3; ++d) {
      const auto [first, end, step] = parts.at(d);
      for (i64 n = first; step > 0 ? n < end : n > end; n += step) kept.at(d).push_back(n);
    }
    host_array result{{std::ssize(kept[0]), std::ssize(kept[1]), std::ssize(kept[2])}, {}};
    for (const i64 i : kept[0]) {
      for (const i64 j : kept[1]) {
        for (const i64 k : kept[2]) result.values.push_back(at({i, j, k}));
      }
    }
    return result;
  }

  [[nodiscard]] host_array swapped(std::size_t a, std::size_t b) const {
    host_array result{extents, {}};
    std::swap(result.extents.at(a), result.extents.at(b));
    for (i64 n = 0; n < std::ssize(values); ++n) {
      const auto [layers, rows, columns] = result.extents;
      std::array where{n / columns / rows, n / columns % rows, n % columns};
      std::swap(where.at(a), where.at(b));
      result.values.push_back(at(where));
    }
    return result;
  }

  [[nodiscard]] int at(std::array<i64, 3> where) const {
    return values.at((((where[0] * extents[1]) + where[1]) * extents[2]) + where[2]);
  }

  std::array<i64, 3> extents;
  std::vector<int> values;
};

/// `--gtest_repeat` goes on to other cases.
class rearranging : public testing::Test {
 protected:
  i64 below(i64 bound) { return static_cast<i64>(random() % static_cast<std::uint64_t>(bound)); }

  host_array any_array() {
    const std::array extents{1 + below(4), 1 + below(40), 1 + below(40)};
    return {extents, counting(extents[0] * extents[1] * extents[2])};
  }

  std::array<part, 3> any_parts(const std::array<i64, 3>& extents) {
    const auto any_part = [&](i64 extent) {
      const i64 low = below(2) * below((extent / 2) + 1);
      const i64 high = extent - (below(2) * below((extent / 3) + 1));
      const i64 step = 1 + (below(2) * below(3));
      return below(2) == 0 ? part{low, high, step} : part{high - 1, low - 1, -step};
    };
    return {any_part(extents[0]), any_part(extents[1]), any_part(extents[2])};
  }

  std::array<i64, 3> any_factors(i64 count) {
    const auto factor_of = [&](i64 n) {
      i64 factor = 1 + below(std::clamp<i64>(n, 1, 50));
      while (n % factor != 0) --factor;
      return factor;
    };
    const i64 last = factor_of(count);
    const i64 middle = factor_of(count / last);
    return {count / last / middle, middle, last};
  }

  static auto slice_of(const auto& array, const std::array<part, 3>& parts) {
    return array.slice(parts[0], parts[1], parts[2]);
  }

  static inline unsigned seed = 0;
  testing::ScopedTrace trace{__FILE__, __LINE__, "seed " + std::to_string(++seed)};
  std::mt19937_64 random{seed};
  queue& q = shared_queue();
};

TEST_F(rearranging, random_views_are_read_filled_and_copied_in_row_major_order) {
  const kernel negate{"negate", [](item<3> i, mdspan<int, 3> m) { m[i] = -m[i]; }};
  for (int trial = 0; trial < 6; ++trial) {
    // Each element is its own place in the memory.
    const host_array places = any_array();
    const ndarray<int, 3> whole{q, places.extents, places.values};
    const auto parts = any_parts(places.extents);
    const i64 axis = below(3);
    const host_array chosen = places.sliced(parts).swapped(axis, 2);
    const strided_view<int, 3> some = transposed(slice_of(whole, parts), axis, 2);
    ASSERT_EQ(some.extents(), chosen.extents);
    ASSERT_EQ(q.read(some), chosen.values);

    std::vector<int> expected = places.values;
    const auto expect = [&](const char* what, auto value_at) {
      const std::vector<int> before = expected;
      for (std::size_t n = 0; n < chosen.values.size(); ++n) expected[chosen.values[n]] = value_at(before, n);
      EXPECT_EQ(q.read(whole), expected) << what << " in trial " << trial;
    };
    q.launch(negate, range{chosen.extents[0], chosen.extents[1], chosen.extents[2]}, some);
    expect("a kernel", [&](const auto& before, std::size_t n) { return -before[chosen.values[n]]; });
    const auto other_shape = any_factors(std::ssize(chosen.values));
    q.copy(strided_view{whole.elements(), other_shape}.slice(all, all, between{other_shape[2] - 1, -1, -1}),
           some);
    expect("an overlapping copy", [&](const auto& before, std::size_t n) {
      return before[n - (n % other_shape[2]) + other_shape[2] - 1 - (n % other_shape[2])];
    });
    q.fill(some, 7);
    expect("a fill", [](const auto&, std::size_t) { return 7; });
    q.copy(counting(chosen.values.size(), 1000), some);
    expect("an upload", [](const auto&, std::size_t n) { return 1000 + static_cast<int>(n); });
  }
}

TEST_F(rearranging, random_expressions_mean_what_their_elements_would) {
  for (int trial = 0; trial < 8; ++trial) {
    host_array model = any_array();
    const auto [layers, rows, columns] = model.extents;
    const ndarray<int, 3> whole{q, model.extents, model.values};
    const auto sum = (whole * 100) + cast<int>(iota{columns});
    for (int& x : model.values) x = (x * 100) + static_cast<int>(x % columns);

    const auto outer_parts = any_parts(model.extents);
    model = model.sliced(outer_parts);
    model.extents = any_factors(std::ssize(model.values));
    const auto first = reshaped(slice_of(sum, outer_parts), model.extents);
    const i64 axis = below(3);
    model = model.swapped(axis, 1);
    model.extents = any_factors(std::ssize(model.values));
    const auto second = reshaped(transposed(first, axis, 1), model.extents);
    const auto inner_parts = any_parts(model.extents);
    model = model.sliced(inner_parts);
    const auto third = slice_of(second, inner_parts);

    ASSERT_EQ(q.read(third), model.values) << "trial " << trial;
  }
}

TEST_F(rearranging, the_other_algorithms_take_them_in_order) {
  const ndarray<int, 2> m{q, {2, 3}, {1, 2, 3, 4, 5, 6}};
  const buffer<int> sums{q, 6};
  q.inclusive_scan(sums, reshaped(transposed(m), {6}), plus{});
  EXPECT_EQ(q.read(sums), (std::vector{1, 5, 7, 12, 15, 21}));
  const auto backwards = sums.slice(between{5, -1, -1});
  EXPECT_EQ(q.reduce(backwards * iota{6}, plus{}).get(), 15 + 24 + 21 + 20 + 5);
  EXPECT_EQ(q.argmin(backwards).get(), 5);
}

TEST_F(rearranging, a_kernel_slices_as_the_host_does) {
  const kernel gather{"gather", [](item<1>, span<int> out, mdspan<const int, 3> m, span<const i64> given) {
                        const auto part_at = [&](int n) {
                          return between{given[n], given[n + 1], given[n + 2]};
                        };
                        const auto some = m.slice(part_at(0), part_at(3), part_at(6));
                        var<int> next = 0;
                        for (const auto i : loop(0, some.extent(0))) {
                          for (const auto j : loop(0, some.extent(1))) {
                            const auto row = some.slice(i, j, all);
                            for (const auto k : loop(0, row.extent(0))) out[next++] = row(k);
                          }
                        }
                      }};
  for (int trial = 0; trial < 30; ++trial) {
    const host_array model = any_array();
    const auto parts = any_parts(model.extents);
    std::vector<i64> given;
    for (const auto& [first, end, step] : parts) given.insert(given.end(), {first, end, step});
    std::vector<int> expected = model.sliced(parts).values;
    expected.push_back(0);
    const buffer<int> out = zeros<int>(expected.size());
    q.launch(gather, 1, out, ndarray<int, 3>{q, model.extents, model.values}, upload(given));
    ASSERT_EQ(q.read(out), expected) << "trial " << trial;
  }
}

TEST_F(rearranging, the_plain_spellings_work) {
  const ndarray<int, 2> m{q, {2, 3}, {1, 2, 3, 4, 5, 6}};
  const buffer<int> y = zeros<int>(6);
  EXPECT_EQ(q.read(m.slice(all, 1)), (std::vector{2, 5}));
  EXPECT_EQ(q.read(m.slice(1, 2)), (std::vector{6}));
  EXPECT_TRUE(q.read(m.slice(between{9, 9}, all)).empty());
  EXPECT_EQ(q.read(strided_view{m.elements(), {2, 3}, {-3, 1}}), (std::vector{4, 5, 6, 1, 2, 3}));
  EXPECT_EQ(q.read(transposed(iota{9}).slice(between{8, 0, -3})), (std::vector<i64>{8, 5, 2}));
  EXPECT_EQ(reshaped(y, {-1, 2}).extents(), (std::array<i64, 2>{3, 2}));

  q.assign(strided_view{y, m.extents()}, m);
  q.assign(y, y.slice(between{5, -1, -1}));
  EXPECT_EQ(q.read(y), (std::vector{6, 5, 4, 3, 2, 1}));
  q.assign(reshaped(y.slice(between{4, -1, -2}), {3, 1}), reshaped(iota{3}, {3, 1}));
  EXPECT_EQ(q.read(y), (std::vector{2, 5, 1, 3, 0, 1}));
  q.assign(m.elements(), reshaped(transposed(m), {6}));
  EXPECT_EQ(q.read(m), (std::vector{1, 4, 2, 5, 3, 6}));
}

TEST_F(rearranging, slices_are_written_by_every_algorithm) {
  const ndarray<int, 2> m{q, {3, 4}};
  q.fill(m, 9);
  const auto column = [&](int n) { return m.slice(all, n); };
  q.inclusive_scan(column(0), iota{3} + 1, plus{});
  q.exclusive_scan(reshaped(column(1), {1, 3}), column(0), plus{}, 5);
  EXPECT_EQ(q.copy_if(column(2), column(0), column(0) != 3).get(), 2);
  q.histogram(column(3), column(0) / 2);
  EXPECT_EQ(q.read(m), (std::vector{1, 5, 1, 1, 3, 6, 6, 1, 6, 9, 9, 0}));
  q.reduce_into(m.slice(0, all), m, plus{}, along{0});
  q.fill(reshaped(m.slice(1, all), {2, 2}), 0);
  q.copy(reshaped(m.slice(0, between{3, -1, -1}), {2, 2}), reshaped(m.slice(2, all), {4, 1}));
  EXPECT_EQ(q.read(m), (std::vector{10, 20, 16, 2, 0, 0, 0, 0, 2, 16, 20, 10}));
}

TEST_F(rearranging, dense_memory_is_a_span_or_an_mdspan) {
  const kernel pick{"pick", [](item<1> i, mdspan<int, 1> out, span<const int> flat, mdspan<const int, 2> m) {
                      const auto row = transposed(m).slice(2, all);
                      out[i] = (100 * m.size()) + (10 * row[row.size() - 1 - i]) + flat[i + 3];
                    }};
  const ndarray<int, 2> m{q, {2, 3}, {1, 2, 3, 4, 5, 6}};
  const buffer<int> out{q, 2};
  q.launch(pick, 2, out, m, m);
  EXPECT_EQ(q.read(out), (std::vector{664, 635}));
}

TEST_F(rearranging, dlpack_takes_complex_numbers_that_are_aligned_as_their_parts) {
  using number = std::complex<float>;
  const buffer<number> z{q, {{1, 2}, {3, 4}}};
  DLManagedTensor* const tensor = to_dlpack(q, z.subspan(0, 1));
  EXPECT_EQ(tensor->dl_tensor.dtype.code, kDLComplex);
  KJ_EXPECT_ERROR(invalid, "its elements are complex64", from_dlpack<double>(q, tensor));
  tensor->dl_tensor.byte_offset = sizeof(float);
  EXPECT_EQ(q.read(2.0F * from_dlpack<number>(q, tensor)), (std::vector{number{4, 6}}));
}

TEST_F(rearranging, elements_of_any_size_are_moved) {
  using triple = std::array<char, 3>;
  const ndarray<triple, 1> letters{
      q, {3}, std::vector<triple>{{'a', 'b', 'c'}, {'d', 'e', 'f'}, {'g', 'h', 'i'}}};
  q.fill(letters.slice(between{0, 3, 2}), {'x', 'y', 'z'});
  EXPECT_EQ(q.read(letters.slice(between{1, -1, -1})),
            (std::vector<triple>{{'d', 'e', 'f'}, {'x', 'y', 'z'}}));
  const ndarray<bool, 1> flags{q, {3}, {true, true, false}};
  EXPECT_EQ(q.read(flags.slice(between{2, 0, -1})), (std::vector{false, true}));
}

TEST_F(rearranging, dlpack_points_at_element_zero) {
  const ndarray<int, 2> m{q, {2, 3}, {1, 2, 3, 4, 5, 6}};
  DLManagedTensor* const tensor = to_dlpack(q, m.slice(all, between{2, 0, -1}));
  EXPECT_EQ(tensor->dl_tensor.data, m.data() + 2);
  EXPECT_EQ(tensor->dl_tensor.strides[1], -1);
  KJ_EXPECT_ERROR(invalid, "it is not dense", from_dlpack<int>(q, tensor));
  tensor->dl_tensor.strides[1] = -(i64{1} << 58);
  KJ_EXPECT_ERROR(invalid, "below the start of memory", from_dlpack<int, 2>(q, tensor));
  tensor->dl_tensor.strides[1] = -1;
  const strided_view<int, 2> back = from_dlpack<int, 2>(q, tensor);
  EXPECT_EQ(back.elements().data(), m.data() + 1);
  EXPECT_EQ(q.read(back), (std::vector{3, 2, 6, 5}));
}

TEST_F(rearranging, what_does_not_fit_is_named) {
  const ndarray<int, 2> m{q, {2, 3}};
  KJ_EXPECT_ERROR(invalid, "dimension 1, of extent 3: the index 3", std::ignore = m.slice(all, 3));
  KJ_EXPECT_ERROR(invalid, "the index -1", std::ignore = (m + 1).slice(-1, all));
  KJ_EXPECT_ERROR(invalid, "between{0, 4, 1} reaches outside", std::ignore = m.slice(all, between{0, 4}));
  KJ_EXPECT_ERROR(invalid, "between{1, -2, -1} reaches outside",
                  std::ignore = m.slice(between{1, -2, -1}, all));
  KJ_EXPECT_ERROR(invalid, "reaches outside",
                  std::ignore = m.slice(between{1, INT64_MIN, INT64_MIN + 1}, all));
  KJ_EXPECT_ERROR(invalid, "a step of 0", std::ignore = m.slice(all, between{0, 2, 0}));
  KJ_EXPECT_ERROR(invalid, "(2, 3), which has 6 elements, cannot be reshaped to (4, -1)",
                  reshaped(m, {4, -1}));
  KJ_EXPECT_ERROR(invalid, "cannot be reshaped to (-1, -1)", reshaped(m, {-1, -1}));
  KJ_EXPECT_ERROR(invalid, "no strides describe this view", q.assign(reshaped(transposed(m), {6}), 1));
  KJ_EXPECT_ERROR(invalid, "{2, 2} has 4 elements, but 3 were given",
                  ndarray<int, 2>(q, {2, 2}, counting(3)));
  KJ_EXPECT_ERROR(invalid, "{2, -2} must not be negative", ndarray<int, 2>(q, {2, -2}));
  KJ_EXPECT_ERROR(invalid, "more elements than any memory", ndarray<int, 2>(q, {INT64_MAX, 2}));
  KJ_EXPECT_ERROR(invalid, "reach past", strided_view(m.elements(), {2}, {INT64_MIN}));
  KJ_EXPECT_ERROR(invalid, "source of 2 elements, and a destination of 3",
                  q.copy(m.slice(all, 0), m.slice(0, all)));
  KJ_EXPECT_ERROR(invalid, "in one place", q.fill(strided_view{m.elements(), {2, 2}, {1, -1}}, 0));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
