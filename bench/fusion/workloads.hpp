// Separate, plainly written kernels, for both kinds of device.
#pragma once

#include <kerjit/kerjit.hpp>

#include <array>
#include <functional>

#include "bench/support/timing.hpp"

namespace kerjit::bench::fused {

inline buffer<float> noise(queue& q, int count, int seed) {
  buffer<float> made{q, count};
  q.assign(made, random_uniform(seed, {count}) - 0.5F);
  return made;
}

inline trial finished(queue& q, std::function<void()> work) {
  return timed([q, work = std::move(work)]() mutable {
    work();
    q.wait();
  });
}

using temporaries = std::array<buffer<float>, 4>;

/// `out = max(a * b + c, 0) * 0.5 + a`, a step at a time.
struct five_kernels {
  five_kernels(queue& on, int items) : q{on}, count{items} {}

  [[nodiscard]] temporaries make_temporaries() {
    return {buffer<float>{q, count}, {q, count}, {q, count}, {q, count}};
  }

  /// A launch with a `work_group_size_hint` is never fused.
  template <class... Properties>
  void launch(const temporaries& t, Properties... given) {
    const properties list{given...};
    q.launch(multiply, count, list, t[0], a, b);
    q.launch(add, count, list, t[1], t[0], c);
    q.launch(relu, count, list, t[2], t[1]);
    q.launch(scale, count, list, t[3], t[2], 0.5F);
    q.launch(add, count, list, out, t[3], a);
  }

  using binary = kernel<void(item<1>, span<float>, span<const float>, span<const float>)>;

  queue q;
  int count;
  buffer<float> a = noise(q, count, 1);
  buffer<float> b = noise(q, count, 2);
  buffer<float> c = noise(q, count, 3);
  buffer<float> out{q, count};
  binary multiply{"multiply", [](item<1> i, span<float> z, span<const float> x, span<const float> y) {
                    z[i] = x[i] * y[i];
                  }};
  binary add{"add",
             [](item<1> i, span<float> z, span<const float> x, span<const float> y) { z[i] = x[i] + y[i]; }};
  kernel<void(item<1>, span<float>, span<const float>)> relu{
      "relu", [](item<1> i, span<float> y, span<const float> x) { y[i] = max(x[i], 0.0F); }};
  kernel<void(item<1>, span<float>, span<const float>, var<float>)> scale{
      "scale", [](item<1> i, span<float> y, span<const float> x, var<float> by) { y[i] = x[i] * by; }};
};

/// Each reads what the one before it wrote.
struct dependent_kernels {
  static constexpr int launches = 1000;

  dependent_kernels(queue& on, int items) : q{on}, both{noise(on, items, 1), noise(on, items, 2)} {}

  void launch() {
    for (std::size_t n = 0; n < launches; ++n)
      q.launch(step, both[0].size(), both.at(1 - (n % 2)), both.at(n % 2), 0.999F);
  }

  queue q;
  std::array<buffer<float>, 2> both;
  kernel<void(item<1>, span<float>, span<const float>, var<float>)> step{
      "step", [](item<1> i, span<float> y, span<const float> x, var<float> by) { y[i] = (x[i] * by) + 1; }};
};

}  // namespace kerjit::bench::fused
