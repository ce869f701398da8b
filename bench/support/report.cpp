#include "bench/support/report.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <stdexcept>

namespace kerjit::bench {
namespace {

constexpr const char* columns = "{:<50} {:>10} {:>8}  {:<26} {:>10} {:>8}  {}\n";

std::string duration(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.3f} us", seconds * 1e6);
  return seconds < 1 ? fmt::format("{:.3f} ms", seconds * 1e3) : fmt::format("{:.3f} s", seconds);
}

double speed_up(const row& measured) { return measured.peer_seconds / measured.seconds; }

}  // namespace

trial timed(std::function<void()> work) {
  return [work = std::move(work)] {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
}

std::vector<double> median_seconds(const std::vector<trial>& trials, int rounds) {
  std::vector<std::vector<double>> samples(trials.size());
  for (const trial& warm_up : trials) warm_up();
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t n = 0; n < trials.size(); ++n) samples[n].push_back(trials[n]());
  }
  std::vector<double> medians;
  for (std::vector<double>& each : samples) {
    std::ranges::sort(each);
    medians.push_back(each[each.size() / 2]);
  }
  return medians;
}

report::report(std::string title, std::string hardware, int argc, char** argv)
    : title_{std::move(title)}, hardware_{std::move(hardware)} {
  for (int n = 1; n < argc; n += 2) {
    const std::string_view option = argv[n];
    if (n + 1 == argc || (option != "--json" && option != "--filter")) {
      throw std::invalid_argument{fmt::format("usage: {} [--json FILE] [--filter TEXT]", argv[0])};
    }
    (option == "--json" ? json_path_ : filter_) = argv[n + 1];
  }
  fmt::print("{} on {}\n", title_, hardware_);
  fmt::print(columns, "", "kerjit", "GB/s", "peer", "", "speed-up", "target");
}

bool report::wants(std::string_view name) const { return name.find(filter_) != std::string_view::npos; }

void report::add(row measured) {
  const std::string bandwidth =
      measured.bytes > 0 ? fmt::format("{:.0f}", measured.bytes / measured.seconds / 1e9) : "";
  const std::string verdict = measured.target > 0
                                  ? fmt::format("{:.3g}x {}", measured.target,
                                                speed_up(measured) >= measured.target ? "met" : "MISSED")
                                  : "";
  fmt::print(columns, measured.name, duration(measured.seconds), bandwidth, measured.peer,
             duration(measured.peer_seconds), fmt::format("{:.3f}x", speed_up(measured)), verdict);
  static_cast<void>(std::fflush(stdout));
  rows_.push_back(std::move(measured));
}

int report::finish() const {
  if (json_path_.empty()) return 0;
  nlohmann::json rows = nlohmann::json::array();
  for (const row& each : rows_) {
    rows.push_back({{"name", each.name},
                    {"peer", each.peer},
                    {"seconds", each.seconds},
                    {"peer_seconds", each.peer_seconds},
                    {"speed_up", speed_up(each)},
                    {"target", each.target},
                    {"bytes", each.bytes}});
  }
  std::ofstream file{json_path_};
  file << nlohmann::json{{"title", title_}, {"hardware", hardware_}, {"rows", rows}}.dump(2) << '\n'
       << std::flush;
  if (!file) fmt::print(stderr, "cannot write {}\n", json_path_);
  return file ? 0 : 1;
}

}  // namespace kerjit::bench
