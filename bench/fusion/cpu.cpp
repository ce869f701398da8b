// Recorded and batched kernels on the CPU, beside the same launches one by one.
#include <fmt/core.h>

#include "bench/fusion/workloads.hpp"
#include "bench/support/report.hpp"

namespace kerjit::bench::fused {
namespace {

void race(report& results, queue& q, const std::string& name, const std::function<void()>& work,
          const trial& apart, double target) {
  const graph recorded = q.record(work);
  const std::vector<double> seconds = least_seconds(
      {finished(q, [&] { q.launch(recorded); }), finished(q, [&] { q.batch(work); }), apart}, 7);
  results.add({name + ": graph", "one by one", seconds[0], seconds[2], target});
  results.add({name + ": batch", "one by one", seconds[1], seconds[2]});
}

void measure(report& results) {
  queue q{results.open("cpu")};
  for (const int bits : {12, 20, 27}) {
    const std::string name = fmt::format("five kernels on 2^{}", bits);
    if (!results.wants(name)) continue;
    five_kernels five{q, 1 << bits};
    const temporaries kept = five.make_temporaries();
    const trial apart = finished(q, [&] { five.launch(kept); });
    race(
        results, q, name + ", temporaries dead", [&] { five.launch(five.make_temporaries()); }, apart,
        bits == 27 ? 2 : 0);
    race(results, q, name + ", temporaries kept", [&] { five.launch(kept); }, apart, 0);
  }
  for (const int bits : {12, 16}) {
    const std::string name = fmt::format("1000 dependent of 2^{}", bits);
    if (!results.wants(name)) continue;
    dependent_kernels chain{q, 1 << bits};
    race(results, q, name, [&] { chain.launch(); }, finished(q, [&] { chain.launch(); }), 0);
  }
  for (const int bits : {12, 16}) {
    const std::string name = fmt::format("32 dependent sines of 2^{}", bits);
    if (!results.wants(name)) continue;
    const buffer<float> x = noise(q, 1 << bits, 1);
    const auto sines = [&] {
      for (int n = 0; n < 32; ++n) q.assign(x, sin(x) + 0.1F);
    };
    race(results, q, name, sines, finished(q, sines), 0);
  }
}

}  // namespace
}  // namespace kerjit::bench::fused

int main(int argc, char** argv) {
  return kerjit::bench::run("Fusion on the CPU", argc, argv, kerjit::bench::fused::measure);
}
