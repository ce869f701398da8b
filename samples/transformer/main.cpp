// Continues a list of tokens with a published checkpoint, and prints each new one as it comes. chat.py does
// the same for text.
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>
#include <stdexcept>

#include "decoder.hpp"
#include "safetensors.hpp"

namespace transformer {
namespace {

struct request {
  std::string folder;
  std::vector<int> prompt;
  std::string weights = "bf16";
  int most_tokens = 256;
  sampling how;
  bool prints_logits = false;
};

void check_prompt(const std::vector<int>& prompt, const config& c) {
  if (std::ssize(prompt) > c.context) {
    throw std::runtime_error{
        fmt::format("the prompt has {} tokens, but the model's context holds {}", prompt.size(), c.context)};
  }
  for (const int token : prompt) {
    if (token < 0 || token >= c.vocabulary)
      throw std::runtime_error{fmt::format("token {} is not among the model's {}", token, c.vocabulary)};
  }
}

template <class Matrix>
void generate(const request& asked) {
  config c = read_config(asked.folder);
  check_prompt(asked.prompt, c);
  const auto given = static_cast<int>(asked.prompt.size());
  // The last token is never taken in, so it needs no place in the cache.
  const int count = std::min(asked.most_tokens, c.context - given + 1);
  c.context = given + count - 1;

  kj::queue q;
  safetensors file{asked.folder};
  const auto read = [&](const std::string& name, const safetensors::shape& shape, auto into) {
    std::visit([&](const auto& stored) { q.assign(into, kj::cast<float>(kj::buffer{q, stored})); },
               file.read(name, shape));
  };
  decoder d{q, load_model<Matrix, typename Matrix::number>(q, c, read), asked.how};
  file.check_all_read();
  d.prefill(asked.prompt);
  if (!std::ranges::all_of(q.read(d.logits()), [](float each) { return std::isfinite(each); }))
    throw std::runtime_error{"the logits are not finite, so some weights must be damaged"};

  kj::graph step;
  for (int n = 0; n < count; ++n) {
    if (n == 1) step = q.record([&] { d.step(); });
    if (n >= 1) q.launch(step);
    const int token = q.read(d.token())[0];
    fmt::print("{}", token);
    if (asked.prints_logits) fmt::print(" {}", fmt::join(q.read(d.logits()), " "));
    fmt::print("\n");
    if (std::fflush(stdout) != 0 || c.end_tokens.contains(token)) return;
  }
  fmt::print(stderr, "transformer: {}\n",
             count < asked.most_tokens ? "the model's context is full" : "stopped at --most-tokens");
}

int run(int argc, char** argv) {
  // Unlike CLI::Range, this refuses NaN.
  const auto within = [](double least, double most) {
    const std::string range = fmt::format("from {} to {}", least, most);
    return CLI::Validator{[=](const std::string& text) {
                            double x = NAN;
                            return CLI::detail::lexical_cast(text, x) && x >= least && x <= most
                                       ? ""
                                       : text + " is not " + range;
                          },
                          range};
  };
  request asked;
  CLI::App app{"Continues a list of tokens with a checkpoint of the Llama architecture."};
  app.option_defaults()->always_capture_default();
  app.add_option("--weights", asked.weights, "How to keep them")->check(CLI::IsMember({"f32", "bf16", "q4"}));
  app.add_option("--most-tokens", asked.most_tokens, "Stop after so many")->check(within(1, 1 << 24));
  app.add_option("--temperature", asked.how.temperature, "0 takes the likeliest token")
      ->check(within(0, 100));
  app.add_option("--top-k", asked.how.top_k, "Draw from so many of the likeliest")->check(within(1, 1 << 20));
  app.add_option("--top-p", asked.how.top_p, "And from only this share of their probability")
      ->check(within(0, 1));
  app.add_option("--seed", asked.how.seed, "For the draws");
  app.add_flag("--logits", asked.prints_logits, "Print each token's logits after it");
  app.add_option("folder", asked.folder, "Holds config.json and the safetensors")->required();
  app.add_option("tokens", asked.prompt, "The prompt")->required()->default_str("");
  CLI11_PARSE(app, argc, argv)

  if (asked.weights == "f32") generate<dense_matrix<float>>(asked);
  if (asked.weights == "bf16") generate<dense_matrix<kj::bfloat16>>(asked);
  if (asked.weights == "q4") generate<four_bit_matrix>(asked);
  return 0;
}

}  // namespace
}  // namespace transformer

int main(int argc, char** argv) try {
  return transformer::run(argc, argv);
} catch (const std::exception& problem) {
  std::fprintf(stderr, "transformer: %s\n", problem.what());
  return 1;
}
