#include "samples/softmax/softmax.hpp"

#include <fmt/core.h>

#include <array>

#include "bench/applications/applications.hpp"
#include "bench/support/python_peers.hpp"

namespace kerjit::bench {

void softmax_rows(report& results, const device& gpu) {
  // As in softmax_peers.py.
  constexpr std::array widths{128, 333, 1000, 1024, 4096, 12345, 32768, 50257, 131072};
  constexpr int elements = 1 << 27;
  constexpr int calls = 10;
  const auto name_of = [](int columns) {
    return fmt::format("softmax, {} x {}", elements / columns, columns);
  };
  if (std::ranges::none_of(widths, [&](int columns) { return results.wants(name_of(columns)); })) return;
  const python_times python = run_python_peers(results, "softmax_peers.py", "torch, triton");

  queue q{gpu};
  for (const int columns : widths) {
    const std::string name = name_of(columns);
    if (!results.wants(name)) continue;
    const buffer<float> scores{q, elements / columns * columns};
    const buffer<float> out{q, scores.size()};
    q.assign(scores, elementwise([](var<std::int64_t> i) { return random_stream{1, i}.normal(); },
                                 iota{scores.size()}));
    const softmax::rows_of normalize{gpu, columns};
    const trial in_a_row = timed([&] {
      for (int n = 0; n < calls; ++n) normalize(q, out, scores);
      q.wait();
    });
    const double seconds = median_seconds({in_a_row})[0] / calls;
    for (auto [next, end] = python.equal_range(name); next != end; ++next) {
      const auto& [peer, peer_seconds] = next->second;
      const double target = peer == "torch.compile" && columns == widths.back() ? 1.4 : 1;
      results.add(
          {name, peer, seconds, peer_seconds, target, 2.0 * static_cast<double>(scores.size_bytes())});
    }
  }
}

}  // namespace kerjit::bench
