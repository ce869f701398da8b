// kerjit's CPU back end against the better, on each kernel, of Intel's OpenCL runtime and PoCL.
#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <stdexcept>
#include <thread>

#include "bench/cpu/kernels.hpp"
#include "bench/cpu/peer_process.hpp"
#include "bench/support/process.hpp"
#include "bench/support/report.hpp"
#include "support/settings.hpp"

namespace kerjit::bench {
namespace {

constexpr int rounds = 11;
constexpr double checksum_tolerance = 1e-3;

row geometric_mean(std::string name, const std::vector<row>& rows, double target) {
  row mean{std::move(name), "the better on each", 1, 1, target};
  for (const row& each : rows) {
    mean.seconds *= std::pow(each.seconds, 1.0 / static_cast<double>(rows.size()));
    mean.peer_seconds *= std::pow(each.peer_seconds, 1.0 / static_cast<double>(rows.size()));
  }
  return mean;
}

class comparison {
 public:
  comparison(const std::filesystem::path& peers, report& results)
      : peers_{{{"Intel OpenCL", peers / "ocl-intel"}, {"PoCL", peers / "ocl-pocl"}}},
        queue_{results.open("cpu")},
        results_{results} {}

  void run() {
    // This also loads each side's compiler, which is no part of compiling one kernel.
    compare(empty_case, "empty launch and wait", 2, false);
    for (const suite_case& each : suite) {
      if (results_.wants(each.name)) plain_.push_back(compare(each, std::string{each.name}, 0.9, true));
    }
    summarise("same source", plain_, 2, false);
    summarise("source tuned for the peer", tuned_, 1.3, true);
    summarise("cold compile", compiles_, 4, true);
    std::vector<row> further;
    for (const suite_case& each : further_cases) {
      if (results_.wants(each.name)) further.push_back(compare(each, std::string{each.name}, 0, false));
    }
    summarise("further kernels", further, 0, false);
  }

 private:
  void summarise(const std::string& title, std::vector<row> rows, double target, bool lists) {
    if (rows.empty()) return;
    for (row& each : rows) {
      each.name += ", " + title;
      if (lists) results_.add(each);
    }
    results_.add(geometric_mean("geometric mean, " + title, rows, target));
  }

  /// Gives the time to a first result, or 0 if the peer cannot run the kernel or gets another result.
  double build(peer_process& peer, std::string_view file, const suite_case& each,
               std::size_t sub_group = 32) const {
    const auto [seconds, sum] = peer.build(file, each, sub_group);
    return std::abs(sum - checksum_) <= checksum_tolerance * checksum_ ? seconds : 0;
  }

  bool build_best_tuned(peer_process& peer, const suite_case& each) const {
    std::map<double, std::size_t> sizes_by_time;
    for (const std::size_t size : {8, 16, 32, 64}) {
      if (build(peer, "tuned.cl", each, size) > 0) sizes_by_time[peer.time()] = size;
    }
    return !sizes_by_time.empty() && build(peer, "tuned.cl", each, sizes_by_time.begin()->second) > 0;
  }

  /// kerjit's time, then each peer's; infinite for one that is not ready.
  std::vector<double> race(const trial& ours, std::array<bool, 2> ready) {
    std::vector best(peers_.size() + 1, HUGE_VAL);
    for (std::size_t turn = 0; turn < rounds * best.size(); ++turn) {
      const std::size_t side = turn % best.size();
      // The last side's threads stop spinning.
      std::this_thread::sleep_for(std::chrono::milliseconds{5});
      if (side == 0 || ready.at(side - 1))
        best[side] = std::min(best[side], side == 0 ? ours() : peers_.at(side - 1).time());
    }
    return best;
  }

  [[nodiscard]] row against_better(std::string name, const std::vector<double>& times,
                                   double target = 0) const {
    const std::size_t better = times[1] <= times[2] ? 0 : 1;
    return {std::move(name), peers_.at(better).name, times[0], times[better + 1], target};
  }

  row compare(const suite_case& each, const std::string& name, double target, bool in_suite) {
    const case_buffers data{{queue_, std::vector<float>(each.elements)},
                            {queue_, random_input(each.elements, 1)},
                            {queue_, random_input(each.elements, 2)}};
    queue_.wait();
    std::function<void()> launch;
    const auto launch_and_wait = [&] {
      launch();
      queue_.wait();
    };
    const auto compiled_before = jit_stats().compiled;
    std::vector first_runs{seconds_of([&] {
      launch = trace_case(each, queue_, data);
      launch_and_wait();
    })};
    checksum_ = checksum(queue_.read(data.out));
    for (peer_process& peer : peers_) {
      first_runs.push_back(build(peer, "plain.cl", each));
      if (first_runs.back() == 0)
        throw std::runtime_error{peer.name + " does not get kerjit's result for " + name};
    }

    const trial ours = [&] { return fastest_seconds(launch_and_wait); };
    const std::vector<double> times = race(ours, {true, true});
    row result = against_better(name, times, target);
    results_.add(result);
    if (!in_suite) return result;
    for (std::size_t n = 0; n < times.size(); ++n) first_runs[n] -= times[n];
    if (jit_stats().compiled > compiled_before)
      compiles_.push_back(against_better(std::string{each.kernel}, first_runs));
    tuned_.push_back(against_better(
        name, race(ours, {build_best_tuned(peers_[0], each), build_best_tuned(peers_[1], each)})));
    return result;
  }

  std::array<peer_process, 2> peers_;
  queue queue_;
  report& results_;
  double checksum_ = 0;
  std::vector<row> plain_, tuned_, compiles_;
};

void measure(report& results) {
  const std::string chosen = support::environment_variable("KERJIT_BENCH_PEERS");
  const std::filesystem::path peers = chosen.empty() ? KJ_DEFAULT_PEERS : chosen;
  if (!exists(peers / "ocl-intel") || !exists(peers / "ocl-pocl"))
    throw absent{
        fmt::format("the OpenCL runtimes are not in {}: run bench/cpu/install-peers.sh", peers.string())};
  scratch folders;
  set_variable("KERJIT_CACHE_DIR", folders.new_folder());
  comparison{peers, results}.run();
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("CPU kernels", argc, argv, kerjit::bench::measure);
}
