// Random sequences of launches give the bits that they give one by one. KERJIT_TEST_SEQUENCES sets how many.
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <random>
#include <vector>

#include "tests/fusion/fused_work.hpp"
#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using step_kernel =
    kernel<void(item<1>, span<float>, span<const float>, span<const float>, var<float>, var<int>)>;

template <class Body>
step_kernel step_of(const char* name, Body body) {
  return {name, [body](item<1> it, span<float> y, span<const float> x, span<const float> z, var<float> a,
                       var<int> limit) { body(it[0], y, x, z, a, limit); }};
}

#define KJ_STEP(name, ...)                                                                                  \
  step_of(name,                                                                                             \
          [](const var<std::int64_t>& i, const span<float>& y, [[maybe_unused]] const span<const float>& x, \
             [[maybe_unused]] const span<const float>& z, [[maybe_unused]] const var<float>& a,             \
             [[maybe_unused]] const var<int>& limit) { __VA_ARGS__ })

struct step_kernels {
  std::vector<step_kernel> overwriting {
    KJ_STEP("scale", y[i] = a * x[i];), KJ_STEP("add", y[i] = x[i] + z[i];),
        KJ_STEP("sine", y[i] = sin(x[i] * a + z[i]);), KJ_STEP("constant", y[i] = 0.7F;),
        KJ_STEP("either", KJ_IF (x[i] > z[i]) y[i] = x[i] * a; else y[i] = -z[i];),
        KJ_STEP("twice", y[i] = x[i] * a; y[i] = y[i] / 3;),
        KJ_STEP("loop", var<float> sum = x[i]; for (const auto k : loop(0, limit % 4)) sum = sum * a + k;
                y[i] = sum;),
  };
  std::vector<step_kernel> updating {
    KJ_STEP("update", y[i] += x[i] * a;),
        KJ_STEP("guarded", KJ_IF (i >= limit) KJ_RETURN; y[i] = x[i] - z[i];),
        KJ_STEP("early", KJ_IF (x[i] < 0) KJ_RETURN; y[i] = sqrt(x[i]);),
        KJ_STEP(
            "search", for (const auto k : loop(0, 3)) {
              KJ_IF (x[i] * k > z[i]) KJ_RETURN;
              y[i] += a;
            }),
  };
  /// These need sources that are apart from their destination.
  std::vector<step_kernel> roaming {
    KJ_STEP("mirror", y[i] = x[x.size() - 1 - i];), KJ_STEP("rotate", y[i] = x[(i + 1) % x.size()] + z[0];),
        KJ_STEP("backwards", y[y.size() - 1 - i] = x[i];),
  };
  kernel<void(item<1>, span<std::uint64_t>, span<float>)> leak{
      "leak", [](item<1> /*it*/, span<std::uint64_t> to, span<float> of) {
        to[0] = bit_cast<std::uint64_t>(of.data());
      }};
  kernel<void(item<1>, span<float>, span<const std::uint64_t>)> follow{
      "follow", [](item<1> i, span<float> y, span<const std::uint64_t> from) {
        y[i] = bit_cast<const float*>(from[0])[i];
      }};
};

constexpr int longest = 700;
constexpr int lasting_arrays = 3;
constexpr int temporaries = 2;

/// What one run of a sequence leaves behind.
struct world {
  explicit world(queue& q) : lasting{q, (lasting_arrays + 2) * (longest + 8)}, address{q, 1} {}

  [[nodiscard]] view<float> array(int n, int size, int shift = 0) const {
    return lasting.subspan((n * (longest + 8)) + shift, size);
  }

  buffer<float> lasting;
  buffer<std::uint64_t> address;
  buffer<float> kept;  ///< A temporary that outlives its sequence.
};

/// `shape` decides the launches, and `values` their size and their numbers.
class sequence {
 public:
  sequence(queue& q, const step_kernels& kernels, world& memory, unsigned shape, unsigned values)
      : q_{q},
        kernels_{kernels},
        memory_{memory},
        shape_{shape},
        values_{values},
        size_{values % 3 == 0 ? 512 : 2 + static_cast<int>(values_() % (longest - 2))} {}

  void run() && {
    for (int steps = 3 + choose(6); steps > 0; --steps) step();
    const int ending = choose(8);
    if (made_.empty() || ending > 3) return;
    const buffer<float>& last = made_.back();
    const view<float> out = memory_.array(lasting_arrays, size_);
    if (ending == 0) memory_.kept = last;
    if (ending == 1) q_.assign(out, view<float>{last.data(), size_} * 2);
    if (ending == 2) q_.launch(kernels_.leak, 1, memory_.address, last);
    if (ending == 2) q_.launch(kernels_.follow, size_, out, memory_.address);
    if (ending == 3) q_.copy(last, out);
  }

 private:
  int choose(std::size_t count) { return static_cast<int>(shape_() % count); }

  /// Lasting arrays come first.
  int choose_array() { return choose(lasting_arrays + made_.size()); }
  view<float> array(int n, int shift) {
    return n < lasting_arrays ? memory_.array(n, size_, shift) : made_[n - lasting_arrays];
  }

  void step() {
    const int kind = choose(20);
    const std::array from{choose_array(), choose_array()};
    const bool is_new = kind < 12 && made_.size() < temporaries && choose(2) == 0;
    const int to = is_new ? lasting_arrays + static_cast<int>(made_.size()) : choose_array();
    if (is_new) made_.emplace_back(q_, size_);
    // One launch sees each array at one shift, so it has no race of its own.
    const int shift = choose(10) == 0 ? 1 : 0;
    const view<float> y = array(to, shift);
    const view<float> x = array(from[0], shift);
    const view<float> z = array(from[1], shift);
    const float a = std::uniform_real_distribution{-1.0F, 1.0F}(values_);
    const int limit = values_() % 2 == 0 ? size_ + static_cast<int>(values_() % 4) : size_ / 2;
    const auto launch_one_of = [&](const std::vector<step_kernel>& all) {
      q_.launch(all[choose(all.size())], size_, y, x, z, a, limit);
    };
    if (kind < 9) {
      launch_one_of(kernels_.overwriting);
    } else if (kind < 11) {
      q_.assign(y, (x * a) - z);
    } else if (kind == 11) {
      q_.fill(y, a);
    } else if (kind == 12) {
      const buffer<float> terms{q_, size_};
      q_.assign(terms, (x * a) - z);
      const auto scalar = [&] { return memory_.array(lasting_arrays + 1, 1, choose(4)); };
      const view<float> sum = scalar();
      q_.reduce_into(sum, terms, plus{});
      if (choose(3) == 0) return;
      const view<float> result = choose(4) == 0 ? x.subspan(1, 1) : scalar();
      const view<float> other = scalar();
      const std::vector<step_kernel>& tails = choose(2) == 0 ? kernels_.overwriting : kernels_.updating;
      q_.launch(tails[choose(tails.size())], 1, result, sum, other, a, limit % 3);
    } else {
      launch_one_of(kind < 18 || std::ranges::count(from, to) != 0 ? kernels_.updating : kernels_.roaming);
    }
  }

  queue& q_;
  const step_kernels& kernels_;
  world& memory_;
  std::mt19937 shape_;
  std::mt19937 values_;
  int size_;
  std::vector<buffer<float>> made_;
};

class random_sequences : public testing::Test {
 protected:
  /// Of each shape.
  static constexpr unsigned sequences = 10;

  std::function<void()> body(world& memory, unsigned shape, const unsigned& values) {
    return [&, shape] { sequence{q, kernels, memory, shape, values}.run(); };
  }

  void reset(unsigned values) {
    for (world* each : {&fused, &apart})
      q.assign(each->lasting, random_uniform(values, {each->lasting.size()}) - 0.4F);
  }

  /// Runs the sequence one by one, and compares.
  void check(unsigned shape, unsigned values, int passes = 1) {
    for (; passes > 0; --passes) body(apart, shape, values)();
    const auto bits = [&](const view<float>& memory) {
      std::vector<std::uint32_t> all;
      for (const float each : q.read(memory)) all.push_back(std::bit_cast<std::uint32_t>(each));
      return all;
    };
    EXPECT_TRUE(bits(fused.lasting) == bits(apart.lasting)) << "shape " << shape << ", values " << values;
    EXPECT_TRUE(bits(fused.kept) == bits(apart.kept)) << "shape " << shape << ", values " << values;
  }

  void as_graph(unsigned shape) {
    graph g;
    for (unsigned n = 0; n < sequences; ++n) {
      const unsigned values = (shape * sequences) + n;
      n == 0 ? void(g = q.record(body(fused, shape, values))) : g.update(body(fused, shape, values));
      reset(values);
      q.launch(g);
      q.launch(g);
      check(shape, values, 2);
    }
  }

  void in_batches(unsigned shape) {
    unsigned values = shape * sequences;
    const auto check_and_reset = [&] {
      check(shape, values);
      reset(values);
    };
    reset(values);
    batch_until_fused(q, body(fused, shape, values), check_and_reset);
    // A multiple of three keeps the size, so only numbers change.
    for (values = 3 * values + 3; values <= 3 * sequences * (shape + 1) - 3; values += 3) {
      q.batch(body(fused, shape, values));
      check_and_reset();
    }
  }

  void in_loops(unsigned shape) {
    const buffer<int> passes{q, 1};
    const buffer<bool> again{q, 1};
    for (unsigned values = shape * sequences; values < (shape + 1) * sequences; ++values) {
      reset(values);
      q.fill(passes, 0);
      q.repeat_while(again, [&] {
        body(fused, shape, values)();
        q.assign(passes, passes + 1);
        q.assign(again, passes < 3);
      });
      check(shape, values, 3);
    }
  }

  queue q = shared_queue();
  step_kernels kernels;
  world fused{q};
  world apart{q};
};

TEST_F(random_sequences, give_the_bits_of_their_unfused_runs) {
  const auto first = setting("KERJIT_TEST_SEED", 0);
  const auto shapes = setting("KERJIT_TEST_SEQUENCES", 1000) / sequences;
  unsigned shortened = 0;
  unsigned relieved = 0;
  for (unsigned shape = first; shape < first + shapes && !HasFailure(); ++shape) {
    fused.kept = apart.kept = {};
    shape % 5 < 2 ? as_graph(shape) : shape % 5 < 4 ? in_batches(shape) : in_loops(shape);
    const fused_work made = fusing(q, body(fused, shape, shape * sequences));
    shortened += made.commands < made.collected ? 1 : 0;
    relieved += made.allocations == 1 ? 1 : 0;
  }
  EXPECT_GT(shortened, shapes * 3 / 4);
  EXPECT_GT(relieved, shapes / 5);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
