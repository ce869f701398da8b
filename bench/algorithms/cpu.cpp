// An expression and a reduction on the CPU, beside hand-fused OpenMP loops. Every call is waited for.
#include <cmath>

#include "bench/algorithms/openmp_peer.hpp"
#include "bench/algorithms/workload.hpp"

namespace kerjit::bench {
namespace {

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

void measure(report& results) {
  queue q{results.open("cpu")};
  for (const workload& each : workloads) compare(q, results, each);
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("Array algorithms", argc, argv, kerjit::bench::measure);
}
