#include "bench/support/timing.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace kerjit::bench {
namespace {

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

trial after_a_rest(trial work) {
  return [work = std::move(work)] {
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    work();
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
