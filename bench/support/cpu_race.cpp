#include "bench/support/cpu_race.hpp"

#include <algorithm>
#include <vector>

namespace kerjit::bench {
namespace {

constexpr double seconds_per_run = 1e-3;
constexpr int race_rounds = 5;

trial per_call(const std::function<void()>& call) {
  call();
  const int calls = static_cast<int>(std::clamp(seconds_per_run / timed(call)(), 1.0, 1000.0));
  return after_a_rest(mean_of(calls, call));
}

}  // namespace

void race(report& results, const cpu_race& pair) {
  if (!results.wants(pair.name)) return;
  std::vector trials{per_call(pair.ours), per_call([&] { pair.theirs(false); })};
  if (pair.has_parallel_peer) trials.push_back(per_call([&] { pair.theirs(true); }));
  const std::vector<double> seconds = least_seconds(trials, race_rounds);
  const bool is_serial = seconds[1] <= seconds.back();
  results.add({pair.name, is_serial ? pair.serial_peer : "OpenMP", seconds[0] / pair.steps,
               (is_serial ? seconds[1] : seconds.back()) / pair.steps, 0, pair.bytes / pair.steps});
}

}  // namespace kerjit::bench
