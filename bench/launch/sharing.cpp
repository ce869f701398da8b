// How long another queue's one-item kernel takes, while this queue runs a long one with large launches behind
// it.
#include <kerjit/kerjit.hpp>

#include <chrono>
#include <thread>

#include "bench/support/report.hpp"
#include "jit/engine/engine.hpp"
#include "runtime/device/context.hpp"

namespace kerjit::bench {
namespace {

device without_overlap() {
  support::settings configuration = jit::read_settings();
  configuration.overlap = false;
  auto* const context = new runtime::context{configuration};  // Outlives the queues, as the shared one does.
  return detail::access::make<device>(&context->select("cuda"));
}

class two_queues {
 public:
  explicit two_queues(const device& on) : q_{on}, other_{on} {}

  /// The busy queue's work is launched directly, or as a graph.
  trial neighbour_time(bool is_recorded) {
    return [this, is_recorded] {
      is_recorded ? q_.launch(recorded_) : keep_busy();
      std::this_thread::sleep_for(std::chrono::milliseconds{2});
      const double seconds = timed([this] {
        other_.launch(add_, range{1}, own_);
        other_.wait();
      })();
      q_.wait();
      return seconds;
    };
  }

 private:
  void keep_busy() {
    constexpr int rounds = 5'000'000;  // Over 10 ms.
    q_.launch(dawdle_, range{1}, one_, rounds);
    q_.launch(add_, range{1}, one_);
    q_.launch(add_, range{wide_.size()}, wide_);
  }

  kernel<void(item<1>, span<unsigned>, var<int>)> dawdle_{"dawdle",
                                                          [](item<1>, span<unsigned> a, var<int> rounds) {
                                                            var<unsigned> x = a[0];
                                                            for (const auto n : loop(0, rounds))
                                                              x = (x * x) + n;
                                                            a[0] = x;
                                                          }};
  kernel<void(item<1>, span<unsigned>)> add_{"add", [](item<1> i, span<unsigned> a) { a[i] += 1; }};
  queue q_;
  queue other_;
  buffer<unsigned> one_{q_, 1};
  buffer<unsigned> wide_{q_, 1 << 24};
  buffer<unsigned> own_{other_, 1};
  graph recorded_ = q_.record([this] { keep_busy(); });
};

void measure(report& results) {
  two_queues ours{results.open("cuda")};
  two_queues serial{without_overlap()};
  for (const bool is_recorded : {false, true}) {
    const std::string name =
        std::string{"one item beside a busy queue: "} + (is_recorded ? "graph" : "direct");
    if (!results.wants(name)) continue;
    const std::vector<double> seconds =
        median_seconds({ours.neighbour_time(is_recorded), serial.neighbour_time(is_recorded)});
    results.add({.name = name,
                 .peer = "KERJIT_OVERLAP=0",
                 .seconds = seconds[0],
                 .peer_seconds = seconds[1],
                 .target = 0.5,
                 .is_yardstick = true});
  }
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("Sharing a GPU", argc, argv, kerjit::bench::measure);
}
