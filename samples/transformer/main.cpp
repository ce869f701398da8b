// Decodes with a 4-bit transformer: hundreds of short kernels for each token, which a batch replays as a
// graph. On a GPU the model has 12 layers of width 768, or with the argument "large", 32 of width 4096.
// With "tiny" it takes the CPU's 2 of width 256.
#include <array>
#include <chrono>
#include <cstdio>
#include <string_view>
#include <utility>

#include "decoder.hpp"
#include "reference.hpp"

namespace transformer {
namespace {

bool agrees_with_the_host(kj::queue& q, const model& m, decoder& d) {
  const std::array<reference::input, 3> inputs{{{0, 7}, {1, 300}, {m.size.context - 1, 41}}};
  const reference::batch expected = reference::logits(q, m, inputs);
  bool agrees = true;
  for (std::size_t n = 0; n < inputs.size(); ++n) {
    d.seek(inputs[n].position, inputs[n].token);
    d.step();
    const reference::vector found = q.read(d.logits());
    const int picked = q.read(d.tokens())[inputs[n].position + 1];
    reference::vector error(found.size());
    std::ranges::transform(found, expected[n], error.begin(), std::minus{});
    const float relative = std::sqrt(reference::dot(error, error) / reference::dot(expected[n], expected[n]));
    std::printf("position %d: the logits are within %.1f%% of the host's\n", inputs[n].position,
                100 * relative);
    // Rounding activations to 8 bits accounts for 1 to 2%.
    agrees &= relative < 0.03F && picked == std::ranges::max_element(found) - found.begin();
  }
  return agrees;
}

/// Fills the end of the context. Returns the tokens, and the last one's logits.
template <class Step>
auto generate(kj::queue& q, decoder& d, int count, const char* how, Step step) {
  const int first = static_cast<int>(d.tokens().size()) - 1 - count;
  d.seek(first, 1);
  const auto start = std::chrono::steady_clock::now();
  for (int n = 0; n < count; ++n) step();
  const std::vector<int> tokens = q.read(d.tokens().subspan(first));
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("%s: %.0f tokens a second\n", how, count / time.count());
  return std::pair{tokens, q.read(d.logits())};
}

std::size_t kernels_loaded() { return kj::jit_stats().compiled + kj::jit_stats().disk_hits; }

int run(std::string_view size) {
  kj::queue q;
  const bool is_tiny = size == "tiny" || q.get_device().kind() == kj::device_kind::cpu;
  const shape& gpu_size = size == "large" ? large : small;
  const model m = random_model(q, is_tiny ? tiny : gpu_size);
  decoder d{q, m};
  q.precompile([&] { d.step(); });
  const std::size_t loaded = kernels_loaded();

  if (!agrees_with_the_host(q, m, d)) return 1;
  const int count = is_tiny ? 4 : 64;
  const auto direct = generate(q, d, count, "launched one by one", [&] { d.step(); });
  const auto batched = generate(q, d, count, "in batches", [&] { q.batch([&] { d.step(); }); });
  if (direct != batched) return 2;
  return kernels_loaded() == loaded ? 0 : 3;
}

}  // namespace
}  // namespace transformer

int main(int argc, char** argv) {
  const std::string_view size = argc > 1 ? argv[1] : "small";
  if (argc > 2 || (size != "tiny" && size != "small" && size != "large")) {
    std::puts("usage: transformer [tiny|small|large]");
    return 64;
  }
  return transformer::run(size);
}
