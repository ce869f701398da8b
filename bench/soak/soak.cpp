// Memory stays flat over 10 million launches from 8 threads, 10,000 kernels that are created and dropped, and
// 10,000 values of one kernel's constant. It fails if memory grows or a result is wrong.
#include <kerjit/kerjit.hpp>

#include <future>
#include <stdexcept>
#include <vector>

#include "bench/soak/gauge.hpp"
#include "bench/support/process.hpp"
#include "bench/support/report.hpp"

namespace kerjit::bench {
namespace {

constexpr int checkpoints = 10;

void require(bool is_right) {
  if (!is_right) throw std::runtime_error{"a result is wrong"};
}

using counter_kernel = kernel<void(item<1>, span<int>, span<const int>)>;

/// In rounds of 100: direct, in a batch and through a graph that is updated, with a temporary buffer each
/// round.
void launch_many(queue q, const counter_kernel& add, int launches) {
  const buffer<int> count{q, {0}};
  graph recorded = q.record([] {});
  for (int done = 0; done < launches; done += 100) {
    const buffer<int> one{q, {1}};
    const auto add_ones = [&](int times) {
      for (int n = 0; n < times; ++n) q.launch(add, range{1}, count, one);
    };
    add_ones(60);
    q.batch([&] { add_ones(30); });
    recorded.update([&] { add_ones(10); });
    q.launch(recorded);
  }
  require(q.read(count)[0] == launches);
}

/// Half of the threads share a queue, and the others make one of their own at each checkpoint.
bool soak_launches(const device& on) {
  constexpr int launches = 10'000'000;
  constexpr int threads = 8;
  const counter_kernel add{"add",
                           [](item<1> i, span<int> count, span<const int> step) { count[i] += step[i]; }};
  queue shared{on};
  gauge memory{on, "launches"};
  for (int step = 1; step <= checkpoints; ++step) {
    std::vector<std::future<void>> running;
    running.reserve(threads);
    for (int n = 0; n < threads; ++n) {
      running.push_back(std::async(std::launch::async, launch_many, n % 2 == 0 ? shared : queue{on}, add,
                                   launches / checkpoints / threads));
    }
    for (std::future<void>& each : running) each.get();
    shared.wait();
    memory.read(static_cast<std::size_t>(launches / checkpoints) * step);
  }
  return memory.is_flat_from(launches / 5);
}

/// `store(q, n, out)` launches a new variant, which stores n.
template <class Store>
bool soak_variants(const device& on, const char* unit, std::size_t settled, const Store& store) {
  constexpr int variants = 10'000;
  constexpr int together = variants / checkpoints;
  queue q{on};
  const buffer<int> out{q, together};
  gauge memory{on, unit};
  for (int first = 0; first < variants; first += together) {
    q.batch([&] {
      for (int n = 0; n < together; ++n) store(q, first + n, out.subspan(n, 1));
    });
    int expected = first;
    for (const int stored : q.read(out)) require(stored == expected++);
    q.wait();
    memory.read(first + together);
  }
  return memory.is_flat_from(settled);
}

void measure(report& results) {
  scratch folders;
  set_variable("KERJIT_CACHE_DIR", folders.new_folder());
  const device on = results.open();
  bool is_flat = true;
  if (results.wants("launches")) is_flat &= soak_launches(on);
  // The first thousands spread over malloc's arenas, one for each compiler thread, and fill its caches.
  if (results.wants("kernels")) {
    is_flat &= soak_variants(on, "kernels", 5000, [](queue& q, int n, const view<int>& out) {
      q.launch(kernel{"distinct", [n](item<1> i, span<int> to) { to[i] = n; }}, range{1}, out);
    });
  }
  // A live kernel keeps 4,096 variants.
  if (results.wants("constants")) {
    const kernel special{"special", [](item<1> i, span<int> to, constant<int> n) { to[i] = n; }};
    is_flat &= soak_variants(on, "constants", 6000, [&](queue& q, int n, const view<int>& out) {
      q.launch(special, range{1}, out, n);
    });
  }
  if (!is_flat) throw std::runtime_error{"memory grew"};
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) { return kerjit::bench::run("Soak", argc, argv, kerjit::bench::measure); }
