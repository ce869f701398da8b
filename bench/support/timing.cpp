#include "bench/support/timing.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <thread>

namespace kerjit::bench {
namespace {

using namespace std::chrono_literals;

/// Until this process uses less than a tenth of a core, or for a second if its threads never sleep.
void wait_until_idle() {
  for (int n = 0; n < 50; ++n) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(20ms);
    if (std::clock() - before < CLOCKS_PER_SEC / 500) return;
  }
}

/// For each trial, the time that has this rank among its rounds.
std::vector<double> ranked_seconds(const std::vector<trial>& trials, int rounds, int rank) {
  std::vector<std::vector<double>> samples(trials.size());
  for (const trial& warm_up : trials) warm_up();
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t n = 0; n < trials.size(); ++n) samples[n].push_back(trials[n]());
  }
  std::vector<double> chosen;
  for (std::vector<double>& each : samples) {
    std::ranges::sort(each);
    chosen.push_back(each[rank]);
  }
  return chosen;
}

}  // namespace

trial timed(std::function<void()> work) {
  return [work = std::move(work)] {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
}

trial mean_of(int calls, const std::function<void()>& call) {
  const trial all = timed([=] {
    for (int n = 0; n < calls; ++n) call();
  });
  return [=] { return all() / calls; };
}

trial after_a_rest(trial work) {
  return [work = std::move(work)] {
    wait_until_idle();
    const auto warm = std::chrono::steady_clock::now() + 10ms;
    while (std::chrono::steady_clock::now() < warm) work();
    return work();
  };
}

std::vector<double> median_seconds(const std::vector<trial>& trials, int rounds) {
  return ranked_seconds(trials, rounds, rounds / 2);
}

std::vector<double> least_seconds(const std::vector<trial>& trials, int rounds) {
  return ranked_seconds(trials, rounds, 0);
}

}  // namespace kerjit::bench
