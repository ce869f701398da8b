#include "bench/tiles/contest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace kerjit::bench::tiled {
namespace {

/// `prepare(way, calls)` gives what makes so many calls and waits for them.
template <class Prepare>
entrant fastest(const std::vector<way>& ways, Prepare prepare) {
  constexpr double length = 2e-3;
  const auto rested = [&](const way& each, int calls) -> trial {
    return [calls, all = timed(prepare(each, calls))] {
      std::this_thread::sleep_for(std::chrono::milliseconds{6});
      return all() / calls;
    };
  };
  std::vector<trial> trials;
  for (const way& each : ways) {
    const double roughly = least_seconds({rested(each, 3)}, 1)[0];
    trials.push_back(rested(each, std::max(static_cast<int>(length / roughly), 1)));
  }
  const std::vector<double> seconds = least_seconds(trials, ways.size() > 1 ? 2 : 1);
  const auto best = static_cast<std::size_t>(std::ranges::min_element(seconds) - seconds.begin());
  return {ways[best].name, trials[best]};
}

std::function<void()> repeated(const way& each, int calls) {
  return [&each, calls] {
    for (int n = 0; n < calls; ++n) each.launch(n);
  };
}

}  // namespace

contest::contest(report& rows, std::string peers)
    : results{rows}, q{results.open("cuda")}, script_{std::move(peers)} {}

entrant contest::best_of(const std::vector<way>& ways) {
  q.precompile([&] {
     for (const way& each : ways) each.launch(0);
   }).wait();
  return fastest(ways, [&](const way& each, int calls) {
    return [this, all = q.record(repeated(each, calls))] {
      q.launch(all);
      q.wait();
    };
  });
}

entrant contest::best_peer_of(const std::vector<way>& ways) {
  q.wait();
  return fastest(ways, [&](const way& each, int calls) {
    return [this, launch = stream.capture(repeated(each, calls))] {
      launch();
      stream.wait();
    };
  });
}

void contest::add_python_rows(const std::string& name, const entrant& ours, double seconds, double target) {
  if (!python_) python_ = run_python_peers(results, script_, "torch, triton");
  if (!python_->contains(name))
    results.skip(fmt::format("{} took {:.1f} us, and has no peer", name, seconds * 1e6));
  for (auto [next, end] = python_->equal_range(name); next != end; ++next)
    results.add({ours.name.empty() ? name : fmt::format("{} ({})", name, ours.name), next->second.first,
                 seconds, next->second.second, target});
}

}  // namespace kerjit::bench::tiled
