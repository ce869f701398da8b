// Grid-stride loops beside range kernels over the same elements.
#include <fmt/core.h>

#include <kerjit/kerjit.hpp>

#include <functional>
#include <string>
#include <vector>

#include "bench/support/report.hpp"

namespace kerjit::bench {
namespace {

constexpr int elements = 1 << 24;
constexpr int group = 256;

void compare_scaling(report& results) {
  // NOLINTBEGIN(performance-unnecessary-value-param): kernels take their parameters by value.
  const kernel flat{"flat", [](item<1> i, span<float> out, span<const float> in) { out[i] = 2 * in[i]; }};
  const kernel strided{"strided", [](nd_item<1> it, span<float> out, span<const float> in) {
                         for (const auto i : loop(it.get_global_id(0), out.size(), it.get_global_range(0)))
                           out[i] = 2 * in[i];
                       }};
  // NOLINTEND(performance-unnecessary-value-param)
  queue q{results.open("cpu")};
  const buffer<float> in{q, elements};
  const buffer<float> out{q, elements};
  q.fill(in, 1.0F);
  const auto waited = [&](const std::function<void()>& launch) {
    return timed([&q, launch] {
      launch();
      q.wait();
    });
  };
  for (const int groups : {8, 64, 1056}) {
    const std::string name = fmt::format("scale, {} groups", groups);
    if (!results.wants(name)) continue;
    const std::vector<double> seconds =
        least_seconds({waited([&] { q.launch(strided, nd_range{groups * group, group}, out, in); }),
                       waited([&] { q.launch(flat, range{elements}, out, in); })},
                      7);
    results.add({name, "range kernel", seconds[0], seconds[1], 0.97, 2.0 * sizeof(float) * elements});
  }
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("Grid-stride loops", argc, argv, kerjit::bench::compare_scaling);
}
