// What KERJIT_CHECK=1 costs on the device that KERJIT_DEVICE names: beside the same kernel unchecked and, on
// a GPU, beside that under compute-sanitizer's memcheck, which must be on the PATH.
#include <fmt/core.h>

#include <map>
#include <sstream>

#include "bench/checks/cases.hpp"
#include "bench/support/process.hpp"
#include "bench/support/report.hpp"
#include "jit/checks/checks.hpp"
#include "jit/engine/engine.hpp"
#include "runtime/device/context.hpp"

namespace kerjit::bench {
namespace {

constexpr std::string_view only_times = "--only-times";

queue open_queue(std::uint32_t checks) {
  support::settings configuration = jit::read_settings();
  configuration.compile.checks = checks;
  auto* const context = new runtime::context{configuration};  // Outlives the queue, as the shared one does.
  return queue{detail::access::make<device>(&context->select(configuration.device))};
}

bool is_gpu(const queue& q) { return q.get_device().kind() == device_kind::cuda; }

/// The time of one launch.
trial make_trial(queue& q, const checked_case& each) {
  const int launches = is_gpu(q) ? 5 : 1;
  const trial all = timed([&q, launches, launch = each.prepare(q, is_gpu(q) ? 8192 : 2048)] {
    for (int n = 0; n < launches; ++n) launch();
    q.wait();
  });
  return [all, launches] { return all() / launches; };
}

int print_times() {
  queue q = open_queue(0);
  for (const checked_case& each : checked_cases())
    fmt::print("time {} {}\n", each.name, median_seconds({make_trial(q, each)}, 3).front());
  return 0;
}

using times_by_name = std::map<std::string, double, std::less<>>;

times_by_name times_under_memcheck(report& table) {
  if (!has_program("compute-sanitizer")) {
    table.skip("compute-sanitizer is not on the PATH");
    return {};
  }
  std::istringstream lines{
      output_of(fmt::format("compute-sanitizer --tool memcheck {} {}", this_program(), only_times))};
  times_by_name times;
  for (std::string line; getline(lines, line);) {
    const std::size_t gap = line.rfind(' ');
    if (line.starts_with("time ")) times[line.substr(5, gap - 5)] = std::stod(line.substr(gap));
  }
  return times;
}

void measure(report& table) {
  table.open();
  queue plain = open_queue(0);
  queue checked = open_queue(jit::checks::all);
  const times_by_name sanitized = is_gpu(plain) ? times_under_memcheck(table) : times_by_name{};
  for (const checked_case& each : checked_cases()) {
    if (!table.wants(each.name)) continue;
    const std::vector<double> seconds =
        median_seconds({make_trial(checked, each), make_trial(plain, each)}, 7);
    const std::string name{each.name};
    table.add({name, "unchecked", seconds[0], seconds[1], is_gpu(plain) ? 1.0 / 2 : 1.0 / 30, 0, true});
    if (sanitized.contains(name)) table.add({name, "memcheck", seconds[0], sanitized.at(name), 10});
  }
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  namespace bench = kerjit::bench;
  if (argc == 2 && argv[1] == bench::only_times) return bench::print_times();
  return bench::run("The checked mode", argc, argv, bench::measure);
}
