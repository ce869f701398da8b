#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>

#include "bench/applications/applications.hpp"
#include "bench/applications/random_model.hpp"
#include "bench/support/process.hpp"
#include "bench/support/python_peers.hpp"

namespace kerjit::bench {
namespace {

// As in llama_peers.py.
constexpr int prompt_length = 2048;
constexpr int position = 1024;
constexpr int steps = 32;

auto decoder_named(queue& q, std::string_view name) {
  const transformer::config c = name == "1B" ? shape_1b(prompt_length) : shape_135m(prompt_length);
  return transformer::decoder{q, random_model<transformer::dense_matrix<bfloat16>>(q, c)};
}

}  // namespace

double seconds_to_first_token(std::string_view model) {
  return timed([&] {
    queue q{device{"cuda"}};
    auto d = decoder_named(q, model);
    d.prefill(any_prompt(prompt_length));
    std::ignore = q.read(d.token());
  })();
}

void llama_models(report& results, const device& gpu) {
  constexpr std::array models{std::pair{"135M", 2.5}, std::pair{"1B", 1.6}};
  const auto name_of = [](const auto& model) { return fmt::format("llama {}", model.first); };
  if (std::ranges::none_of(models, [&](const auto& each) { return results.wants(name_of(each)); })) return;
  const python_times python = run_python_peers(results, "llama_peers.py", "torch, transformers");

  queue q{gpu};
  for (const auto& model : models) {
    if (!results.wants(name_of(model))) continue;
    const auto add = [&](const std::string& what, double seconds, double target) {
      const auto peer = python.find(name_of(model) + ": " + what);
      if (peer != python.end())
        results.add({peer->first, peer->second.first, seconds, peer->second.second, target});
    };
    auto d = decoder_named(q, model.first);
    const std::vector<int> prompt = any_prompt(prompt_length);
    const trial prefill = timed([&] {
      d.prefill(prompt);
      q.wait();
    });
    add(fmt::format("prefill of {}", prompt_length), median_seconds({prefill})[0], 1.2);
    const graph step = q.record([&] { d.step(); });
    add(fmt::format("{} tokens after {}", steps, position),
        steps * median_seconds({steps_from(q, d, position, steps, [&] { q.launch(step); })})[0],
        model.second);
    add("first token, cold",
        std::stod(output_of(fmt::format("KERJIT_CACHE=off CUDA_CACHE_DISABLE=1 {} --first-token {}",
                                        this_program(), model.first))),
        10);
  }
}

}  // namespace kerjit::bench
