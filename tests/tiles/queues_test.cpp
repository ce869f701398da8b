// Tile kernels in chains, batches and graphs, on two queues, under the tuner, and printing.
#include <algorithm>
#include <cstdio>
#include <sstream>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

constexpr int side = 1024;

/// y = x p + 1, where p moves each row of 64 one column to the right. Each row of programs makes another
/// number of products, so on a GPU they are taken from a counter.
const auto& rotation() {
  static const kernel made{
      "rotate", [](tile_item<2> it, mdspan<half, 2> y, mdspan<const half, 2> x, constant<int> rows) {
        const auto row = it.get_id(0) * rows;
        const auto column = it.get_id(1) * 64;
        const auto p = cast<half>((row_ids(64) + 1) % 64 == column_ids(64));
        const auto times = 1 + (it.get_id(0) % 3);
        tile<float> sum({rows, 64});
        $for (var<int> n = 0, n < times, ++n) sum = mma(load_tile(x, {row, column}, {rows, 64}), p, sum);
        store_tile(y, {row, column}, (sum / times) + 1);
      }};
  return made;
}

struct chain {
  explicit chain(queue& on) : q{on}, a{q, {side, width}}, b{q, {side, width}} {
    q.assign(a, reshaped(iota{side * width} % 61, {side, width}));
  }

  void step(const ndarray<half, 2>& to, const ndarray<half, 2>& from, int rows = 64) const {
    q.launch(rotation(), range{side / rows, width / 64}, to, from, rows);
  }
  void two_steps() const {
    step(b, a);
    step(a, b);
  }
  [[nodiscard]] int mistakes_after(int steps, const ndarray<half, 2>& in) const {
    const std::vector<half> got = q.read(in);
    int mistakes = 0;
    for (int n = 0; n < side * width; ++n)
      mistakes +=
          static_cast<int>(float{got[n]}) != (((n / 64 * 64) + ((n - steps) & 63)) % 61) + steps ? 1 : 0;
    return mistakes;
  }

  queue& q;
  int width = on_cuda() ? 4096 : 64;
  ndarray<half, 2> a, b;
};

TEST(tile_queues, keep_their_order_directly_in_batches_and_in_graphs) {
  queue other{shared_queue().get_device()};
  const chain first{shared_queue()};
  const chain second{other};
  const graph recorded = first.q.record([&] { first.two_steps(), first.two_steps(); });
  for (int round = 0; round < 4; ++round) {
    first.two_steps();
    second.two_steps();
    first.q.launch(recorded);
    second.q.batch([&] { second.two_steps(), second.two_steps(); });
  }
  EXPECT_EQ(first.mistakes_after(24, first.a), 0);
  EXPECT_EQ(second.mistakes_after(24, second.a), 0);
}

TEST(tile_queues, tune_their_extents_and_pass_over_those_that_cannot_work) {
  const chain work{shared_queue()};
  const tuner heights{rotation(), {{"rows", {4, 64, 128}}}};
  const candidate& best = work.q.launch_tuned(
      heights, range{side}, [&](const candidate& c) { work.step(work.a, work.a, c["rows"]); });
  EXPECT_NE(best["rows"], 4);
  EXPECT_EQ(work.mistakes_after(1, work.a), 0);
}

TEST(tile_queues, print_once_for_a_program_or_for_an_element) {
  const kernel printing{"printing", [](tile_item<1> it) {
                          const tile<half> ones({16, 16}, 1);
                          print("program {}\n", it.get_id(0));
                          print("row {} has {}\n", row_ids(8), mma(ones, ones).slice(between{0, 8}, 0));
                        }};
  testing::internal::CaptureStdout();
  shared_queue().launch(printing, range{1});
  shared_queue().wait();
  static_cast<void>(std::fflush(stdout));
  std::istringstream text{testing::internal::GetCapturedStdout()};
  std::vector<std::string> lines;
  for (std::string line; getline(text, line);) lines.push_back(line);
  std::ranges::sort(lines);
  EXPECT_EQ(lines, tabulate(9, [](int n) {
              return n == 0 ? "program 0" : "row " + std::to_string(n - 1) + " has 16";
            }));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
