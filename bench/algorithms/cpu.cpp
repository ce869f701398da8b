// An expression and a reduction on the CPU, beside hand-fused OpenMP loops. Every call is waited for.
#include <chrono>
#include <cmath>
#include <thread>

#include "bench/algorithms/openmp_peer.hpp"
#include "bench/algorithms/workload.hpp"

namespace kerjit::bench {
namespace {

/// Each side's idle threads spin for a while, on the cores that the other side is about to need. Then
/// they sleep, so a first run wakes them.
trial after_a_rest(const trial& work) {
  return [work] {
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    work();
    return work();
  };
}

void compare(queue& q, report& results, const workload& w) {
  if (!results.wants(w.name("expression")) && !results.wants(w.name("dot product"))) return;
  const auto floats = [&](std::size_t offset) { return w.random_array(q, offset, 24, 0x1p-24F); };
  const view<float> x = floats(1);
  const view<float> z = floats(2);
  const view<float> v = floats(3);
  const view<float> y = w.array<float>(q, 1);
  q.wait();
  const auto time = [&](std::string_view what, const auto& ours, const auto& theirs, double arrays) {
    if (!results.wants(w.name(what))) return;
    const auto seconds =
        median_seconds({after_a_rest(w.per_call(ours, [] {})), after_a_rest(w.per_call(theirs, [] {}))},
                       w.is_large() ? 3 : 15);
    results.add({w.name(what), "OpenMP", seconds[0], seconds[1], 1, arrays * w.bytes()});
  };

  const auto assign = [&] {
    q.assign(y, 1.5F * x + abs(z) * v - 0.25F);
    q.wait();
  };
  time(
      "expression", assign,
      [&] { openmp_peer::expression(y.data(), 1.5F, x.data(), z.data(), v.data(), 0.25F, w.count()); }, 4);
  assign();
  const float ours = y.data()[w.count() - 1];
  openmp_peer::expression(y.data(), 1.5F, x.data(), z.data(), v.data(), 0.25F, w.count());
  require(std::abs(ours - y.data()[w.count() - 1]) < 1e-5F, w.name("expression"));

  const auto dot = [&] { return q.reduce(x * z, plus{}).get(); };
  time("dot product", dot, [&] { return openmp_peer::dot(x.data(), z.data(), w.count()); }, 2);
  // The peer's few long sums lose digits.
  require(std::abs(dot() / openmp_peer::dot(x.data(), z.data(), w.count()) - 1) < 0.05F,
          w.name("dot product"));
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  kerjit::queue q{kerjit::device{"cpu"}};
  kerjit::bench::report results{"Array algorithms", q.get_device().name(), argc, argv};
  for (const auto& each : kerjit::bench::workloads) kerjit::bench::compare(q, results, each);
  return results.finish();
}
