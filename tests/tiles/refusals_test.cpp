// What cannot work is refused, with its numbers.
#include "tests/tiles/ways.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using matrix = mdspan<float, 2>;

template <class Body>
testing::AssertionResult is_refused(tiles& on, std::string_view why, const Body& body,
                                    errc code = errc::invalid) {
  return fails_with(code, {why}, [&] {
    on.launch(range{2}, [&](tile_item<1> it, matrix m) { body(it, m); }, on.small_numbers<float>(8, 8));
  });
}

TEST_P(tiles, are_refused_for_shapes_that_cannot_work) {
  const auto refuses = [&](std::string_view why, const auto& make) {
    return is_refused(*this, why, [&](tile_item<1>, const matrix& m) { store_tile(m, {0, 0}, make(m)); });
  };
  const auto of = [](int rows, int columns) { return tile<float>({rows, columns}, 1); };
  EXPECT_TRUE(refuses("an extent of 12", [&](const matrix&) { return of(12, 8); }));
  EXPECT_TRUE(refuses("an extent of 0", [&](const matrix&) { return of(8, 0); }));
  EXPECT_TRUE(
      refuses("pass it as a constant<int>", [](const matrix& m) { return tile<float>({m.extent(0), 8}); }));
  EXPECT_TRUE(
      refuses("8 x 16 and 16 x 8 do not broadcast", [&](const matrix&) { return of(8, 16) + of(16, 8); }));
  EXPECT_TRUE(
      refuses("cannot multiply 8 x 16 by 8 x 16", [&](const matrix&) { return mma(of(8, 16), of(8, 16)); }));
  EXPECT_TRUE(refuses("a tile keeps its extents", [&](const matrix&) {
    return of(8, 8).slice(all, all) + [&] {
      tile<float> x = of(8, 8);
      return x = of(16, 8);
    }();
  }));
  EXPECT_TRUE(refuses("no axis 2", [&](const matrix&) { return reduce(of(8, 8), plus{}, along{2}); }));
  EXPECT_TRUE(refuses("code that runs for each element", [&](const matrix&) {
    return elementwise([&](const var<float>& x) { return x + reduce(of(8, 8), plus{}); }, of(8, 8));
  }));
}

TEST_P(tiles, are_refused_where_elements_would_share_a_variable_or_a_line) {
  constexpr std::string_view captures = "changes something that it captures";
  EXPECT_TRUE(is_refused(*this, captures, [](tile_item<1>, const matrix& m) {
    random_stream noise{1, 2};
    store_tile(
        m, {0, 0},
        elementwise([&](const var<float>& x) { return x * noise.uniform(); }, load_tile(m, {0, 0}, {8, 8})));
  }));
  EXPECT_TRUE(is_refused(*this, captures, [](tile_item<1>, const matrix& m) {
    private_array<int, 4> counts;
    elementwise([&](const var<float>& x) { ++counts[cast<int>(x) & 3]; }, load_tile(m, {0, 0}, {8, 8}));
    m(0, 0) = counts[1];
  }));
  EXPECT_TRUE(is_refused(*this, "only a row or a column", [](tile_item<1>, const matrix& m) {
    store_tile(m, {0, 0}, load_tile(m.slice(0, all), {0}, {8, 8}));
  }));
  EXPECT_TRUE(is_refused(*this, "only a row or a column", [](tile_item<1>, const matrix& m) {
    atomic_add_tile(m.slice(0, all), {0}, tile<float>({8, 8}, 1));
  }));
  EXPECT_TRUE(is_refused(*this, "use transposed", [](tile_item<1>, const matrix& m) {
    store_tile(m, {column_ids(8), 0}, tile<float>({8, 8}));
  }));
}

TEST_P(tiles, are_refused_where_a_cluster_could_hang) {
  EXPECT_TRUE(is_refused(*this, "must reach the cluster_sum", [](tile_item<1> it, const matrix& m) {
    $if (it.get_id(0) == 0) store_tile(m, {0, 0}, cluster_sum(load_tile(m, {0, 0}, {8, 8})));
  }));
  if (GetParam().arch != 0 || !q.get_device().supports(feature::clusters)) return;
  EXPECT_TRUE(is_refused(*this, "no cluster_size", [](tile_item<1>, const matrix& m) {
    store_tile(m, {0, 0}, cluster_sum(load_tile(m, {0, 0}, {8, 8})));
  }));
}

TEST_P(tiles, are_refused_where_they_outgrow_a_gpu) {
  if (GetParam().arch == 0 && !on_cuda()) GTEST_SKIP() << "the CPU has room for them";
  const auto product = [](int rows, int columns, int depth) {
    return [=](tile_item<1>, const matrix& m) {
      store_tile(m, {0, 0}, mma(load_tile(m, {0, 0}, {rows, depth}), load_tile(m, {0, 0}, {depth, columns})));
    };
  };
  EXPECT_TRUE(is_refused(*this, "takes 512 registers in each of 256 threads", product(256, 512, 8),
                         errc::kernel_not_supported));
  EXPECT_TRUE(is_refused(*this, "bytes of work-group memory at once", product(64, 64, 1024),
                         errc::kernel_not_supported));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
