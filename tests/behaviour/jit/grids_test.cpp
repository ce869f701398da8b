// Kernels over mdspans: every variant that strides, offsets and threads that walk give, against plain loops.
#include <algorithm>
#include <random>

#include "jit/passes/canonicalize.hpp"
#include "jit/variants/choose_variant.hpp"
#include "tests/behaviour/jit/cuda_emulator.hpp"
#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using triple = std::array<std::int64_t, 3>;

enum class edges : std::uint8_t { left_out, tested, returned_from, returned_from_a_loop, clamped, wrapped };

/// `out` gets a weighted sum of neighbours. Then, where `out` is odd, `marks` gets the first neighbour.
struct stencil {
  /// Half of all are `left_out`, the only treatment under which a thread takes neighbours in a row.
  explicit stencil(std::mt19937& random)
      : treatment{random() % 2 == 0 ? edges::left_out : static_cast<edges>(1 + (random() % 5))},
        sets_marks{random() % 3 == 0} {
    const auto near = [&] { return random() % 2 == 0 ? 0 : std::int64_t(random() % 5) - 2; };
    for (auto left = 1 + (random() % 8); left > 0; --left) taps.push_back({near(), near(), near()});
  }

  template <class Index>
  [[nodiscard]] Index neighbour(const Index& i, std::int64_t step, const Index& extent) const {
    if (treatment == edges::wrapped) return (i + step + extent) % extent;
    return treatment == edges::clamped ? std::min<Index>(std::max<Index>(i + step, 0), extent - 1)
                                       : Index{i + step};
  }

  [[nodiscard]] bool skips_edges() const { return treatment <= edges::returned_from_a_loop; }

  edges treatment;
  bool sets_marks;
  std::vector<triple> taps;
};

template <class T>
auto lambda_of(const stencil& s) {
  return [&s](item<3> it, mdspan<T, 3> out, mdspan<const T, 3> in, mdspan<T, 3> marks) {
    var<bool> is_inner = true;
    for (int d = 0; d < 3; ++d) is_inner = is_inner && it[d] >= 2 && it[d] < in.extent(d) - 2;
    if (s.treatment == edges::returned_from) {
      $if (!is_inner) $return;
    }
    if (s.treatment == edges::returned_from_a_loop) {
      for (const auto k : loop(0, in.extent(0))) {
        $if (k == 1 && !is_inner) $return;
        $if (k > 1) marks[it] += where(is_inner, 0, 1);
      }
    }
    $if (is_inner || s.treatment != edges::tested) {
      const auto tap = [&](const triple& step) -> var<int> {
        const auto at = [&](int d) { return s.neighbour(it[d], step[d], in.extent(d)); };
        return in(at(0), at(1), at(2));
      };
      var<int> sum = 0;
      for (const triple& step : s.taps) sum = (3 * sum) + tap(step);
      out[it] = sum;
      if (s.sets_marks) {
        $if (sum % 2 == 1) marks[it] = tap(s.taps[0]);
        $if (it[0] == 3) marks[it] += 1;
      }
    }
  };
}

/// Three arrays of one shape in one allocation, each with strides of its own or like the first's.
template <class T>
class sweep {
 public:
  sweep(std::mt19937& random, triple extents) : stencil_{random}, extents_{extents} {
    const bool is_aligned = random() % 2 == 0;
    const std::int64_t pack = is_aligned ? 16 : 1;
    const std::int64_t edge = stencil_.treatment == edges::left_out ? 2 : 0;
    first_ = {edge, edge, ir::round_up(edge, pack)};
    extents_[2] = first_[2] + ir::round_up(extents_[2], pack) + edge;
    for (std::size_t d = 0; d < 3; ++d) count_[d] = extents_[d] - edge - first_[d];
    std::int64_t size = 0;
    for (array& each : arrays_) {
      const std::int64_t row = ir::round_up(extents_[2] + std::int64_t(random() % 2), pack);
      each = {size + (is_aligned ? 0 : std::int64_t(random() % 3)), {extents_[1] * row, row, 1}};
      if (!is_aligned && random() % 4 == 0) each.strides = {1, extents_[0] * extents_[2], extents_[0]};
      size = ir::round_up(each.start + (extents_[0] * extents_[1] * row), 16);
    }
    before_.resize(size);
    std::ranges::generate(before_, [&] { return random() % 200; });
  }

  void check_device() const {
    const buffer<T> memory = upload(before_);
    shared_queue().launch(kernel{"stencil", lambda_of<T>(stencil_)}, range{count_[0], count_[1], count_[2]},
                          properties{global_offset{first_[0], first_[1], first_[2]}}, part(memory, 0),
                          part(memory, 1), part(memory, 2));
    EXPECT_TRUE(shared_queue().read(memory) == expected());
  }

  /// Returns the items that each thread took.
  [[nodiscard]] std::vector<std::uint32_t> check_emulator(jit::coarsening walk) const {
    std::vector<T> after = before_;
    const view<T> memory{after.data(), after.size()};
    const auto lambda = lambda_of<T>(stencil_);
    using signature = detail::signature_of<decltype(lambda)>;
    const detail::kernel_recipe recipe = signature::recipe("stencil", properties{}, lambda);
    detail::argument_block<signature> block;
    block.pack(untyped_kernel{recipe}, part(memory, 0), part(memory, 1), part(memory, 2));
    const jit::canonical_kernel kernel = jit::canonicalize(detail::trace_kernel(recipe));
    ir::launch_values range{{count_[2], count_[1], count_[0]}, {first_[2], first_[1], first_[0]}};
    const ir::metadata ran = cuda_emulator::launch(kernel, range, block.bytes, [&](jit::launch_facts& facts) {
      // Only a launch that is too large to emulate walks by itself, so ask what one would find.
      std::vector<std::byte> large{std::begin(block.bytes), std::end(block.bytes)};
      range.global_size[1] = range.global_size[2] = 1024;
      std::memcpy(large.data(), &range, sizeof range);
      facts = jit::choose_facts(kernel, jit::target::cuda(90), large).facts;
      facts.coarsening = walk;
    });
    EXPECT_TRUE(after == expected());
    return ran.items_per_thread;
  }

 private:
  struct array {
    std::int64_t start;
    triple strides;

    [[nodiscard]] std::int64_t place(const triple& at) const {
      return std::inner_product(at.begin(), at.end(), strides.begin(), start);
    }
  };

  [[nodiscard]] strided_view<T, 3> part(const view<T>& memory, std::size_t n) const {
    return {memory.subspan(arrays_[n].start), extents_, arrays_[n].strides};
  }

  [[nodiscard]] std::vector<T> expected() const {
    std::vector<T> all = before_;
    for (std::int64_t n = 0; n < count_[0] * count_[1] * count_[2]; ++n) {
      const triple it{first_[0] + (n / count_[2] / count_[1]), first_[1] + (n / count_[2] % count_[1]),
                      first_[2] + (n % count_[2])};
      const auto is_edge = [&](int d) { return it[d] < 2 || it[d] >= extents_[d] - 2; };
      if (stencil_.skips_edges() && (is_edge(0) || is_edge(1) || is_edge(2))) continue;
      const auto tap = [&](const triple& step) -> int {
        const auto at = [&](int d) { return stencil_.neighbour(it[d], step[d], extents_[d]); };
        return all[arrays_[1].place({at(0), at(1), at(2)})];
      };
      int sum = 0;
      for (const triple& step : stencil_.taps) sum = (3 * sum) + tap(step);
      all[arrays_[0].place(it)] = static_cast<T>(sum);
      if (!stencil_.sets_marks) continue;
      T& mark = all[arrays_[2].place(it)];
      mark = static_cast<T>((sum % 2 == 1 ? tap(stencil_.taps[0]) : mark) + (it[0] == 3 ? 1 : 0));
    }
    return all;
  }

  stencil stencil_;
  triple extents_;
  triple first_{};
  triple count_{};
  std::array<array, 3> arrays_{};
  std::vector<T> before_;
};

TEST(grids, random_stencils_give_what_plain_loops_do) {
  // A GPU's threads walk only in a large launch.
  const bool is_large = shared_queue().get_device().kind() != device_kind::cpu;
  for (unsigned seed = 0; seed < (is_large ? 9U : 6U); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    // Rows alone; planes; and planes that are cut into bands.
    constexpr std::array<triple, 3> large{{{7, 603, 601}, {35, 131, 281}, {28, 110, 2601}}};
    const triple extents = is_large ? large[seed == 0 ? 2 : seed / 2 % 2] : triple{7, 9, 45};
    seed % 2 == 0 ? sweep<int>{random, extents}.check_device()
                  : sweep<std::uint8_t>{random, extents}.check_device();
  }
}

TEST(grids, keep_their_meaning_when_lowered_for_cuda) {
  std::array<int, 3> walked{};
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    const jit::coarsening walk = seed % 3 == 0 ? jit::coarsening::rows : jit::coarsening::planes;
    const triple extents{walk == jit::coarsening::rows ? 5 : 19, 19, 6};
    const std::vector<std::uint32_t> items = seed % 2 == 0
                                                 ? sweep<int>{random, extents}.check_emulator(walk)
                                                 : sweep<std::uint8_t>{random, extents}.check_emulator(walk);
    for (std::size_t axis = 0; axis < items.size(); ++axis) walked[axis] += items[axis] > 1 ? 1 : 0;
  }
  EXPECT_GT(std::ranges::min(walked), 0) << "some axis was never walked: " << testing::PrintToString(walked);
}

// The CPU first plans to sweep such a kernel's rows, and then finds that scalar code is faster.
TEST(grids, every_item_runs_when_each_follows_a_list_of_its_own_length) {
  constexpr int rows = 3;
  constexpr int columns = 200;
  const kernel follow{"follow", [](item<2> it, mdspan<int, 2> hops, span<const int> next) {
                        var<int> at = cast<int>(it[1]);
                        var<int> count = cast<int>(it[0]);
                        $while (at > 0) {
                          at = next[next[next[at]]];
                          count += 1;
                        }
                        hops[it] = count;
                      }};
  queue q;
  const ndarray<int, 2> hops{q, {rows, columns}};
  q.fill(hops, -1);
  q.launch(follow, range{rows, columns}, hops,
           buffer{q, tabulate(columns, [](int n) { return std::max(n - 1, 0); })});
  EXPECT_EQ(q.read(hops),
            tabulate(rows * columns, [](int n) { return (n / columns) + ((n % columns + 2) / 3); }));
}

TEST(grids, remainders_far_outside_a_period_are_right_when_lowered_for_cuda) {
  const auto lambda = [](item<2> it, mdspan<int, 2> m, var<int> period) { m[it] %= period; };
  using signature = detail::signature_of<decltype(lambda)>;
  const detail::kernel_recipe recipe = signature::recipe("wrap", properties{}, lambda);
  const jit::canonical_kernel kernel = jit::canonicalize(detail::trace_kernel(recipe));
  for (const int period : {1, 7, -7, INT32_MAX}) {
    std::vector<int> values = counting(60, -20);
    const auto expected = tabulate(60, [&](int n) { return values[n] % period; });
    detail::argument_block<signature> block;
    block.pack(untyped_kernel{recipe}, strided_view{view{values.data(), 60}, {2, 30}}, period);
    cuda_emulator::launch(kernel, {{30, 2, 1}}, block.bytes, [](jit::launch_facts& /*as_chosen*/) {});
    EXPECT_EQ(values, expected) << period;
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
