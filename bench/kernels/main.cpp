// Kernels beside hand-written CUDA. The stream is shared, so no launch overlaps another.
#include "bench/kernels/arena.hpp"
#include "bench/kernels/peer.hpp"

namespace kerjit::bench {

arena::arena(report& results)
    : q{results.open("cuda")},
      table{results},
      resident_groups{8 * static_cast<int>(q.get_device().compute_units())} {
  peer::use_stream(q.native_stream());
}

void arena::time(const contest& pair) {
  if (!table.wants(pair.name)) return;
  const auto on_device = [&](const std::function<void()>& launch) -> trial {
    return [this, &launch] {
      constexpr int repeats = 5;
      // The first launch keeps the device busy while the host queues the rest.
      launch();
      const event start = q.record_event();
      for (int n = 0; n < repeats; ++n) launch();
      return elapsed_seconds(start, q.record_event()) / repeats;
    };
  };
  const std::vector<double> seconds = median_seconds({on_device(pair.ours), on_device(pair.theirs)});
  table.add({pair.name, pair.peer, seconds[0], seconds[1], pair.target, pair.bytes});
}

}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("Kernels", argc, argv, [](kerjit::bench::report& results) {
    kerjit::bench::arena gpu{results};
    streaming_kernels(gpu);
    tiled_kernels(gpu);
    inference_kernels(gpu);
    simulation_kernels(gpu);
  });
}
