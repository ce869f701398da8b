#include "bench/support/report.hpp"

#include <fmt/core.h>
#include <kerjit/error.hpp>
#include <nlohmann/json.hpp>

#include <cstdio>
#include <fstream>
#include <optional>

#include <sstream>
#include "support/settings.hpp"

namespace kerjit::bench {
namespace {

constexpr const char* columns = "{:<56} {:>10} {:>6}  {:<26} {:>10} {:>8}  {}\n";
constexpr int failed = 1;
constexpr int misused = 2;
constexpr int skipped = 77;

std::string duration(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.3f} us", seconds * 1e6);
  return seconds < 1 ? fmt::format("{:.3f} ms", seconds * 1e3) : fmt::format("{:.3f} s", seconds);
}

double speed_up(const row& measured) { return measured.peer_seconds / measured.seconds; }

struct options {
  std::string json_path;
  std::string filter;
  bool has_heading = true;
};

std::optional<options> parse(int argc, char** argv) {
  options chosen;
  for (int n = 1; n < argc; ++n) {
    const std::string_view option = argv[n];
    if (option == "--no-heading") {
      chosen.has_heading = false;
    } else if ((option == "--json" || option == "--filter") && n + 1 < argc) {
      (option == "--json" ? chosen.json_path : chosen.filter) = argv[++n];
    } else {
      return std::nullopt;
    }
  }
  return chosen;
}

}  // namespace

device report::open(std::string_view selector) try {
  const device opened = selector.empty() ? device{} : device{selector};
  hardware_ = opened.name();
  return opened;
} catch (const error& failure) {
  const std::string demanded = support::environment_variable("KERJIT_DEVICE");
  const bool is_demanded = !demanded.empty() && demanded.starts_with(selector);
  if (is_demanded || failure.code() != errc::feature_not_supported) throw;
  throw absent{failure.what()};
}

bool report::wants(std::string_view name) const {
  std::istringstream alternatives{filter_};
  for (std::string each; getline(alternatives, each, '|');) {
    if (name.find(each) != std::string_view::npos) return true;
  }
  return filter_.empty();
}

void report::introduce() {
  if (rows_.empty() && skipped_.empty()) fmt::print("\n{}, on {}\n", title_, hardware_);
}

void report::add(row measured) {
  introduce();
  const std::string bandwidth =
      measured.bytes > 0 ? fmt::format("{:.0f}", measured.bytes / measured.seconds / 1e9) : "";
  const std::string verdict = measured.target > 0
                                  ? fmt::format("{:.3g}x {}", measured.target,
                                                speed_up(measured) >= measured.target ? "met" : "MISSED")
                                  : "";
  fmt::print(columns, "  " + measured.name, duration(measured.seconds), bandwidth, measured.peer,
             duration(measured.peer_seconds), fmt::format("{:.3f}x", speed_up(measured)), verdict);
  rows_.push_back(std::move(measured));
}

void report::skip(std::string reason) {
  introduce();
  fmt::print("  skipped: {}\n", reason);
  skipped_.push_back(std::move(reason));
}

std::string report::json() const {
  nlohmann::json rows = nlohmann::json::array();
  for (const row& each : rows_) {
    rows.push_back({{"name", each.name},
                    {"peer", each.peer},
                    {"seconds", each.seconds},
                    {"peer_seconds", each.peer_seconds},
                    {"speed_up", speed_up(each)},
                    {"target", each.target},
                    {"bytes", each.bytes},
                    {"is_yardstick", each.is_yardstick}});
  }
  return nlohmann::json{{"title", title_}, {"hardware", hardware_}, {"rows", rows}, {"skipped", skipped_}}
      .dump(2, ' ', false, nlohmann::json::error_handler_t::replace);
}

cuda_times best_of_cuda(std::span<const double> seconds) {
  cuda_times best{seconds[3], seconds[4]};
  for (std::size_t n = 5; n < seconds.size(); n += 2)
    best = {std::min(best.launches, seconds[n]), std::min(best.graph, seconds[n + 1])};
  return best;
}

void add_best_of_cuda(report& results, const std::string& name, std::span<const double> seconds,
                      double bytes) {
  const auto [launches, graph] = best_of_cuda(seconds);
  results.add({name + ": direct", "CUDA's best launches", seconds[0], launches, 0, bytes});
  results.add({name + ": batch", "CUDA's best graph", seconds[1], graph, 0, bytes});
  results.add({name + ": graph", "CUDA's best graph", seconds[2], graph, 0, bytes});
}

int run(std::string title, int argc, char** argv, const std::function<void(report&)>& measure) {
  const std::optional<options> chosen = parse(argc, argv);
  if (!chosen) {
    fmt::print(stderr, "usage: {} [--json FILE] [--filter TEXT] [--no-heading]\n", argv[0]);
    return misused;
  }
  std::ofstream json;
  if (!chosen->json_path.empty()) json.open(chosen->json_path);
  const auto cannot_write = [&] {
    fmt::print(stderr, "{}: cannot write {}\n", argv[0], chosen->json_path);
    return misused;
  };
  if (!json) return cannot_write();

  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  if (chosen->has_heading) fmt::print(columns, "", "kerjit", "GB/s", "peer", "", "speed-up", "target");
  report results{std::move(title), chosen->filter};
  int status = 0;
  try {
    measure(results);
  } catch (const absent& reason) {
    results.skip(reason.what());
    status = skipped;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "{}: {}\n", argv[0], failure.what());
    status = failed;
  }
  if (json.is_open()) json << results.json() << '\n' << std::flush;
  return json ? status : cannot_write();
}

}  // namespace kerjit::bench
