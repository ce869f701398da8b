// Grid kernels in their plainest spelling, beside CUDA on a GPU and OpenMP on the CPU.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/grids/contest.hpp"

namespace kerjit::bench::grids {

contest::contest(report& results)
    : results_{results}, q_{results.open()}, on_cpu_{q_.get_device().kind() == device_kind::cpu} {
  if (!on_cpu_ && KJ_WITH_NVCC == 0) throw absent{"the CUDA peers were not built"};
}

point contest::sized(int z, int y, int x) const {
  return on_cpu_ ? point{z * 2 / 5, y / 2, x / 2} : point{z, y, x};
}

point contest::sized(int y, int x) const { return on_cpu_ ? point{1, y * 3 / 10, x / 3} : point{1, y, x}; }

std::array<point, 5> contest::blocks(std::size_t dimensions) {
  if (dimensions == 2) return {{{1, 1, 256}, {1, 2, 128}, {1, 4, 64}, {1, 8, 32}, {1, 16, 16}}};
  return {{{1, 1, 128}, {1, 2, 128}, {1, 8, 32}, {2, 4, 64}, {4, 4, 32}}};
}

void contest::time(const grid& g, const sides& all, double bytes) {
  const auto measured = [&](const std::function<void()>& launch) -> trial {
    if (on_cpu_) {
      return after_a_rest(timed([&] {
        launch();
        q_.wait();
      }));
    }
    return [&] {
      constexpr int repeats = 3;
      // The first launch keeps the device busy while the host queues the rest.
      launch();
      const event start = q_.record_event();
      for (int n = 0; n < repeats; ++n) launch();
      return elapsed_seconds(start, q_.record_event()) / repeats;
    };
  };
  std::vector<trial> trials{measured(all.plain), measured(all.twin)};
  for (const auto& peer : all.peers) trials.push_back(measured(peer));
  const std::vector<double> seconds = on_cpu_ ? least_seconds(trials, 15) : median_seconds(trials, 5);
  const std::string name = g.n.z == 1 ? fmt::format("{}, {} x {}", g.name, g.n.y, g.n.x)
                                      : fmt::format("{}, {} x {} x {}", g.name, g.n.z, g.n.y, g.n.x);
  results_.add(rows_.emplace_back(row{name, on_cpu_ ? "OpenMP" : "CUDA", seconds[0],
                                      *std::min_element(seconds.begin() + 2, seconds.end()),
                                      on_cpu_ ? 0.9 : 0.97, bytes}));
  results_.add({name, "by hand", seconds[0], seconds[1], 0.97, bytes});
}

void contest::sum_up(const std::string& name) {
  if (rows_.empty()) return;
  row mean{name, rows_.front().peer, 1, 1, 1.3};
  for (const row& each : rows_) {
    mean.seconds *= std::pow(each.seconds, 1.0 / static_cast<double>(rows_.size()));
    mean.peer_seconds *= std::pow(each.peer_seconds, 1.0 / static_cast<double>(rows_.size()));
  }
  results_.add(mean);
  rows_.clear();
}

}  // namespace kerjit::bench::grids

int main(int argc, char** argv) {
  return kerjit::bench::run("Grid kernels", argc, argv, [](kerjit::bench::report& results) {
    kerjit::bench::grids::contest run{results};
    tuned_kernels(run);
    run.sum_up("geometric mean");
    untuned_kernels(run);
    run.sum_up("geometric mean of the others");
  });
}
