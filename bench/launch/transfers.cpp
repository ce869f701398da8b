// Copies, fills and allocation, beside the CUDA runtime's calls.
#include <kerjit/kerjit.hpp>

#include <fmt/core.h>

#include "bench/launch/peer.hpp"
#include "bench/support/report.hpp"

namespace kerjit::bench {
namespace {

void transfers(report& results, queue& q, cuda_peer& peer, std::size_t count) {
  const std::size_t size_bytes = count * sizeof(double);
  const int repeats = size_bytes > 1 << 20 ? 3 : 100;
  std::vector<double> host(count, 1);
  const buffer<double> values{q, host};
  const buffer<double> others{q, count};
  const pinned_buffer<double> pinned{q, count};
  q.copy(values, pinned);
  q.wait();
  const auto compare = [&](std::string_view what, std::string call, auto ours, auto theirs) {
    const std::string name = fmt::format("{}, {} bytes", what, size_bytes);
    if (!results.wants(name)) return;
    const auto repeated = [&](auto work) {
      return timed([&, work] {
        for (int n = 0; n < repeats; ++n) work();
        q.wait();
        peer.wait();
      });
    };
    const std::vector<double> seconds = median_seconds({repeated(ours), repeated(theirs)});
    results.add({name, std::move(call), seconds[0] / repeats, seconds[1] / repeats});
  };
  const auto copy = [&](std::string_view what, const auto& from, auto& to) {
    compare(
        what, "cudaMemcpyAsync", [&] { q.copy(from, to); },
        [&] { peer.copy(to.data(), from.data(), size_bytes); });
  };
  copy("from a vector", host, values);
  copy("to a vector", values, host);
  copy("from pinned memory", pinned, values);
  copy("to pinned memory", values, pinned);
  copy("between buffers", values, others);
  for (const double pattern : {0.0, 0.1}) {
    compare(
        fmt::format("fill with {}", pattern), "cudaMemsetAsync", [&] { q.fill(values, pattern); },
        [&] { peer.clear(values.data(), size_bytes); });
  }
  compare(
      "allocate and free", "cudaMallocAsync", [&] { buffer<char>{q, size_bytes}; },
      [&] { peer.allocate_and_free(size_bytes); });
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("Transfers", argc, argv, [](kerjit::bench::report& results) {
    kerjit::queue q{results.open("cuda")};
    kerjit::bench::cuda_peer peer;
    for (const std::size_t count : {509, 30'011, 8'000'009})
      kerjit::bench::transfers(results, q, peer, count);
  });
}
