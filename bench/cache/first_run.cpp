// 32 small kernels from a cold or a warm disk cache to their results, in a new process, beside CuPy.
// Neither side counts creating the CUDA context. kerjit's tracing is reported apart.
// Also one kernel that is older than its queue, from the moment at which the device has opened.
#include <fmt/core.h>

#include <kerjit/kerjit.hpp>

#include <fstream>
#include <map>
#include <optional>
#include <sstream>

#include "bench/support/process.hpp"
#include "bench/support/report.hpp"

namespace {

namespace bench = kerjit::bench;
namespace kj = kerjit;

constexpr int kernel_count = 32;
constexpr std::size_t items = 4096;
constexpr int rounds = 3;

bool has_loaded_nvrtc() {
  std::ostringstream maps;
  maps << std::ifstream{"/proc/self/maps"}.rdbuf();
  return maps.str().find("libnvrtc") != std::string::npos;
}

auto make_axpy(int k) {
  const auto factor = static_cast<float>(k + 2);
  return kj::kernel{fmt::format("axpy{}", k),
                    [factor](kj::item<1> i, kj::span<float> out, kj::span<const float> in) {
                      out[i] = factor * in[i] + out[i];
                    }};
}

/// Prints the seconds from the open device to the result, and those that opening it took.
int first_result_of_early_kernel() {
  const auto axpy = make_axpy(0);
  std::optional<kj::queue> q;
  const double opening = bench::timed([&] { q.emplace(); })();
  const kj::buffer<float> x{*q, std::vector<float>(items, 1.0F)};
  const kj::buffer<float> y{*q, std::vector<float>(items, 0.0F)};
  std::vector<float> result;
  const double seconds = bench::timed([&] {
    q->launch(axpy, kj::range{items}, y, x);
    result = q->read(y);
  })();
  fmt::print("{} {} {:d}\n", seconds, opening, has_loaded_nvrtc());
  return result == std::vector<float>(items, 2.0F) ? 0 : 1;
}

/// Prints the seconds to the results, the seconds of tracing, and whether NVRTC was loaded.
int first_results(bool batched) {
  kj::queue q;
  kj::buffer<float> x{q, std::vector<float>(items, 1.0F)};
  kj::buffer<float> y{q, std::vector<float>(items, 0.0F)};
  q.wait();

  std::vector<kj::kernel<void(kj::item<1>, kj::span<float>, kj::span<const float>)>> kernels;
  const double tracing = bench::timed([&] {
    for (int k = 0; k < kernel_count; ++k) kernels.push_back(make_axpy(k));
  })();
  const auto launch_all = [&] {
    for (const auto& kernel : kernels) q.launch(kernel, kj::range{items}, y, x);
  };
  std::vector<float> result;
  const double seconds = bench::timed([&] {
    batched ? q.batch(launch_all) : launch_all();
    result = q.read(y);
  })();
  fmt::print("{} {} {:d}\n", seconds, tracing, has_loaded_nvrtc());
  return result == std::vector<float>(items, kernel_count * (kernel_count + 3) / 2.0F) ? 0 : 1;
}

struct process_times {
  double seconds = 0;
  double earlier_seconds = 0;  ///< Of tracing, or of opening the device.
  bool loaded_nvrtc = false;
};

/// Every cache that either side might use, the driver's included, is in `folder`.
process_times run_with_cache(const std::string& command, const std::string& folder) {
  process_times times;
  std::istringstream{bench::output_of(
      fmt::format("KERJIT_DEVICE=cuda KERJIT_CACHE=on KERJIT_CACHE_DIR={0}/kerjit CUPY_CACHE_DIR={0}/cupy "
                  "CUDA_CACHE_PATH={0}/cuda {1}",
                  bench::shell_word(folder), command))} >>
      times.seconds >> times.earlier_seconds >> times.loaded_nvrtc;
  return times;
}

void measure(bench::report& report) {
  report.open("cuda");
  if (!bench::has_python_modules("cupy")) throw bench::absent{"the peer is CuPy, which is not installed"};
  const std::string batched = bench::this_program() + " --batched";
  const std::string one_by_one = bench::this_program() + " --one-by-one";
  const std::string early = bench::this_program() + " --early";
  const auto cupy_with = [](int kernels) {
    return fmt::format("python3 {} {} {}", bench::beside_program("first_run_cupy.py"), kernels, items);
  };
  const std::string cupy = cupy_with(kernel_count);
  bench::scratch folders;
  std::string filled;
  double tracing_seconds = 0;
  const auto plain = [&](const std::string& command) {
    return [&, command] { return run_with_cache(command, filled).seconds; };
  };
  const auto warm = [&](const std::string& command) {
    return [&, command] {
      const process_times times = run_with_cache(command, filled);
      if (times.loaded_nvrtc) throw std::runtime_error{"a warm start loaded NVRTC"};
      tracing_seconds = times.earlier_seconds;
      return times.seconds;
    };
  };
  // Each round starts with an empty folder, which its first two processes fill.
  const auto start_round = [&] {
    filled = folders.new_folder();
    return plain(batched)();
  };
  std::map<std::string, double> earlier_seconds;
  const auto cold = [&](const std::string& command) {
    return [&, command] {
      const process_times times = run_with_cache(command, folders.new_folder());
      earlier_seconds[command] = times.earlier_seconds;
      return times.seconds;
    };
  };
  const std::string off = "KERJIT_COMPILE_AHEAD=off ";
  const auto seconds = bench::median_seconds(
      {start_round, plain(cupy), warm(batched), warm(one_by_one), plain(cupy), cold(one_by_one),
       cold(off + one_by_one), cold(early), cold(off + early), cold(cupy_with(1))},
      rounds);
  report.add({"cold cache, batch", "CuPy", seconds[0], seconds[1], 4});
  report.add({"cold cache, one by one", "CuPy", seconds[5], seconds[1], 2.5});
  report.add({"cold cache, one by one", "KERJIT_COMPILE_AHEAD=off", seconds[5], seconds[6]});
  report.add({"cold cache, one kernel older than its queue", "CuPy", seconds[7], seconds[9]});
  report.add({"cold cache, one kernel older than its queue", "a budget of 10 ms", seconds[7], 10e-3, 1});
  report.add({"warm cache, batch", "CuPy", seconds[2], seconds[4], 3});
  report.add({"warm cache, one by one", "CuPy", seconds[3], seconds[4], 3});
  fmt::print("  Tracing the kernels took {:.2f} ms more. No warm start loaded NVRTC.\n",
             tracing_seconds * 1e3);
  fmt::print(
      "  The device opened in {:.0f} ms (last round) and the early kernel took {:.1f} more; with nothing "
      "compiled ahead, {:.0f} and {:.1f}.\n",
      earlier_seconds[early] * 1e3, seconds[7] * 1e3, earlier_seconds[off + early] * 1e3, seconds[8] * 1e3);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view first = argc == 2 ? argv[1] : "";
  if (first == "--batched" || first == "--one-by-one") return first_results(first == "--batched");
  if (first == "--early") return first_result_of_early_kernel();
  return bench::run("First results of 32 kernels", argc, argv, measure);
}
