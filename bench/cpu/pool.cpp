// The CPU device's pool beside oneTBB. Both run the same function on ranges of groups, so only the scheduling
// differs. oneTBB is called from the waiting thread, with no queue in between, through each of its
// partitioners.
#include <fmt/core.h>
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/partitioner.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "bench/support/report.hpp"
#include "runtime/cpu/pool.hpp"
#include "support/compiler_threads.hpp"

namespace kerjit::bench {
namespace {

namespace cpu = backend::cpu;

constexpr std::size_t group_items = 64;
constexpr int rounds = 9;

/// Each of its steps reads what the one before it wrote.
struct chain {
  std::string name;
  std::size_t groups;
  int steps;
  /// How often a group repeats its arithmetic.
  int (*passes)(std::size_t group, std::size_t groups);
  bool waits_after_each = false;
};

class arrays {
 public:
  explicit arrays(const chain& work) : work_{work} { reset(); }

  void reset() { both_.fill(std::vector<float>(work_.groups * group_items, 1.0F)); }
  [[nodiscard]] const std::vector<float>& result() const { return both_[work_.steps % 2]; }

  [[gnu::noinline]] void run(int step, std::size_t begin, std::size_t end) {
    for (std::size_t group = begin; group < end; ++group) {
      const float* const from = &both_[step % 2][group * group_items];
      float* const to = &both_[(step + 1) % 2][group * group_items];
      for (std::size_t i = 0; i < group_items; ++i) to[i] = (from[i] * 0.99F) + 1;
      for (int pass = work_.passes(group, work_.groups); pass > 1; --pass) {
        for (std::size_t i = 0; i < group_items; ++i) to[i] = (to[i] * 0.99F) + 1;
      }
    }
  }

 private:
  const chain& work_;
  std::array<std::vector<float>, 2> both_;
};

void run_on_pool(cpu::work_queue& queue, const chain& work, arrays& data) {
  for (int step = 0; step < work.steps; ++step) {
    const cpu::work_queue::ticket done = queue.submit([&, step] {
      queue.parallel_for(work.groups, cpu::loop_order::any,
                         [&](std::uint64_t begin, std::uint64_t end, std::uint32_t /*seat*/) {
                           data.run(step, begin, end);
                         });
    });
    if (work.waits_after_each) queue.wait(done);
  }
  queue.wait(queue.last());
}

template <class Partitioner>
std::function<void()> on_tbb(const chain& work, arrays& data, Partitioner& partitioner) {
  // A task should be worth a microsecond or so.
  const std::size_t grain = std::max<std::size_t>(128 / work.passes(work.groups - 1, work.groups), 1);
  return [&, grain] {
    for (int step = 0; step < work.steps; ++step) {
      tbb::parallel_for(
          tbb::blocked_range<std::size_t>{0, work.groups, grain},
          [&](const tbb::blocked_range<std::size_t>& part) { data.run(step, part.begin(), part.end()); },
          partitioner);
    }
  };
}

void compare(report& results, cpu::work_queue& queue, const chain& work) {
  if (!results.wants(work.name)) return;
  arrays data{work};
  tbb::affinity_partitioner by_affinity;  // It lasts, so that each step goes where the last one's data is.
  const tbb::static_partitioner evenly;
  const tbb::auto_partitioner by_stealing;
  const std::array<std::function<void()>, 4> sides{
      [&] { run_on_pool(queue, work, data); }, on_tbb(work, data, by_affinity), on_tbb(work, data, evenly),
      on_tbb(work, data, by_stealing)};
  constexpr std::array names{"", "affinity", "static", "auto"};

  sides[0]();
  const std::vector<float> expected = data.result();
  std::vector<trial> trials;
  for (const std::function<void()>& side : sides) {
    data.reset();
    side();
    require(data.result() == expected, work.name);
    trials.push_back(after_a_rest(timed(side)));
  }
  const std::vector<double> seconds = least_seconds(trials, rounds);
  for (std::size_t n = 1; n < sides.size(); ++n) {
    results.add({work.name, fmt::format("oneTBB, {}_partitioner", names.at(n)), seconds[0] / work.steps,
                 seconds[n] / work.steps});
  }
}

void measure(report& results) {
  results.open("cpu");
  cpu::pool threads{static_cast<std::uint32_t>(support::usable_cores())};
  const auto queue = threads.make_queue();
  const auto once = [](std::size_t /*group*/, std::size_t /*groups*/) { return 1; };
  const auto rising = [](std::size_t group, std::size_t groups) {
    return static_cast<int>(1 + (group * 400 / groups));
  };
  for (const chain& work : {chain{"a step over 50,000 floats", 781, 200, once},
                            chain{"a step over 700,000 floats", 10'937, 100, once},
                            chain{"a step over 700,000 floats, waited for", 10'937, 100, once, true},
                            chain{"a step over 5,000,000 floats", 78'125, 10, once},
                            chain{"a step over 40,000,000 floats", 625'000, 2, once},
                            chain{"a step of 300 groups of rising cost", 300, 20, rising},
                            chain{"a step of 10,000 groups of rising cost", 10'000, 2, rising}}) {
    compare(results, *queue, work);
  }
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("The CPU's pool", argc, argv, kerjit::bench::measure);
}
