// What KERJIT_CHECK=1 costs on the device that KERJIT_DEVICE names: beside the same kernel unchecked and, on
// a GPU, beside that under compute-sanitizer's memcheck, which must be on the PATH.
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <map>
#include <memory>

#include "bench/checks/cases.hpp"
#include "bench/support/report.hpp"
#include "jit/checks/checks.hpp"
#include "runtime/context.hpp"

namespace kerjit::bench {
namespace {

constexpr std::string_view only_times = "--only-times";

queue open_queue(std::uint32_t checks) {
  jit::settings configuration = jit::settings::from_environment();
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

std::map<std::string, double, std::less<>> times_under_memcheck() {
  const std::string command = fmt::format("compute-sanitizer --tool memcheck \"$(readlink /proc/{}/exe)\" {}",
                                          ::getpid(), only_times);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> output{popen(command.c_str(), "r"), pclose};
  std::map<std::string, double, std::less<>> times;
  for (std::array<char, 256> buffer{};
       output && std::fgets(buffer.data(), buffer.size(), output.get()) != nullptr;) {
    const std::string line = buffer.data();
    const std::size_t gap = line.rfind(' ');
    if (line.starts_with("time ")) {
      times[line.substr(5, gap - 5)] = std::stod(line.substr(gap));
    } else {
      fmt::print(stderr, "{}", line);
    }
  }
  return times;
}

int compare(int argc, char** argv) {
  queue plain = open_queue(0);
  queue checked = open_queue(jit::checks::all);
  report table{"The checked mode", plain.get_device().name(), argc, argv};
  const auto sanitized = is_gpu(plain) ? times_under_memcheck() : decltype(times_under_memcheck()){};
  for (const checked_case& each : checked_cases()) {
    if (!table.wants(each.name)) continue;
    const std::vector<double> seconds =
        median_seconds({make_trial(checked, each), make_trial(plain, each)}, 7);
    const std::string name{each.name};
    table.add({name, "unchecked", seconds[0], seconds[1], is_gpu(plain) ? 1.0 / 2 : 1.0 / 30});
    if (sanitized.contains(name)) table.add({name, "memcheck", seconds[0], sanitized.at(name), 10});
  }
  return table.finish();
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  namespace bench = kerjit::bench;
  return argc == 2 && argv[1] == bench::only_times ? bench::print_times() : bench::compare(argc, argv);
}
