// The transformer sample on the CPU, beside llama.cpp with the same shape, type of weights and threads.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>
#include <string>

#include "bench/applications/random_model.hpp"
#include "bench/support/process.hpp"
#include "bench/support/report.hpp"

namespace kerjit::bench {
namespace {

constexpr int prompt_length = 512;
constexpr int steps = 32;
constexpr int rounds = 3;

/// The least time of llama-bench's runs, with either of its kinds of attention.
double llama_cpp_seconds(const std::string& options) {
  double least = std::numeric_limits<double>::infinity();
  const std::string command =
      fmt::format("llama-bench -o json -r {} -fa 0,1 -dev none {} 2>/dev/null", rounds, options);
  for (const auto& run : nlohmann::json::parse(output_of(command))) {
    for (const double nanoseconds : run.at("samples_ns")) least = std::min(least, nanoseconds * 1e-9);
  }
  return least;
}

template <class Matrix>
void compare(report& results, queue& q, const std::string& type) {
  const std::string prefill_name = fmt::format("llama 135M, {}: prefill of {}", type, prompt_length);
  const std::string decode_name = fmt::format("llama 135M, {}: token after {}", type, prompt_length);
  if (!results.wants(prefill_name) && !results.wants(decode_name)) return;
  scratch folder;
  const std::string file = shell_word(folder.new_folder());
  output_of(fmt::format("python3 -B {} 135M {} {}", beside_program("llama_gguf.py"), type, file));
  const std::string common = fmt::format("-m {} -t {}", file, q.get_device().compute_units());

  transformer::decoder d{q, random_model<Matrix>(q, shape_135m(prompt_length + steps))};
  const trial prefill = timed([&] {
    d.prefill(any_prompt(prompt_length));
    q.wait();
  });
  if (results.wants(prefill_name)) {
    results.add({prefill_name, "llama.cpp", least_seconds({prefill}, rounds)[0],
                 llama_cpp_seconds(fmt::format("{} -p {} -n 0", common, prompt_length)), 1});
  }
  if (!results.wants(decode_name)) return;
  prefill();
  const graph step = q.record([&] { d.step(); });
  results.add({decode_name, "llama.cpp",
               least_seconds({steps_from(q, d, prompt_length, steps, [&] { q.launch(step); })}, rounds)[0],
               llama_cpp_seconds(fmt::format("{} -p 0 -n {} -d {}", common, steps, prompt_length)) / steps,
               1});
}

void measure(report& results) {
  queue q{results.open("cpu")};
  if (!has_program("llama-bench") || !has_python_modules("gguf"))
    throw absent{"the peer needs llama.cpp's llama-bench on the PATH, and the Python package gguf"};
  compare<transformer::dense_matrix<float>>(results, q, "F32");
  compare<transformer::dense_matrix<bfloat16>>(results, q, "BF16");
  compare<transformer::four_bit_matrix>(results, q, "Q4_0");
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("The transformer on the CPU", argc, argv, kerjit::bench::measure);
}
