#include <fmt/core.h>

#include "bench/applications/applications.hpp"
#include "bench/applications/decode_peer.hpp"
#include "samples/transformer/decoder.hpp"

namespace kerjit::bench {
namespace {

peer_model addresses_of(const transformer::model& m, int* position, int* tokens, float* logits) {
  const auto raw = [](const transformer::matrix& w) {
    return peer_model::matrix{w.blocks.data(), w.scales.data()};
  };
  peer_model all{
      m.size.width, m.embeddings.data(), {}, m.final_gain.data(), raw(m.classifier), position, tokens,
      logits};
  for (const transformer::layer& l : m.layers) {
    all.layers.push_back({l.attention_gain.data(), l.ffn_gain.data(), raw(l.qkv), raw(l.output),
                          raw(l.gate_and_up), raw(l.down), l.keys.data(), l.values.data()});
  }
  return all;
}

double bytes_per_token(const transformer::model& m) {
  const auto of = [](const transformer::matrix& w) { return w.blocks.size_bytes() + w.scales.size_bytes(); };
  std::size_t sum = of(m.classifier);
  for (const transformer::layer& l : m.layers)
    sum += of(l.qkv) + of(l.output) + of(l.gate_and_up) + of(l.down) + l.keys.size_bytes() +
           l.values.size_bytes();
  return static_cast<double>(sum);
}

/// Times the last tokens of a full context, against the fastest of the peers.
void compare(report& results, queue& q, const transformer::shape& size, double target) {
  const std::string name = fmt::format("token, width {}", size.width);
  if (!results.wants(name)) return;
  constexpr int count = 32;
  const int first = size.context - count;
  const transformer::model m = transformer::random_model(q, size);
  transformer::decoder ours{q, m};
  const buffer<int> position{q, 1};
  const buffer<int> tokens{q, size.context + 1};
  const buffer<float> logits{q, size.vocabulary};
  const cuda_stream stream;

  const auto generating = [&](int steps, const std::function<void()>& step) -> trial {
    return [&, steps, step] {
      ours.seek(first, 1);
      q.fill(position, first);
      q.fill(tokens, 1);
      q.wait();
      return timed([&] {
               for (int n = 0; n < steps; ++n) step();
               q.wait();
               stream.wait();
             })() /
             steps;
    };
  };
  const auto step = [&] { ours.step(); };
  const graph recorded = q.record(step);
  std::vector<trial> trials{generating(count, step), generating(count, [&] { q.batch(step); }),
                            generating(count, [&] { q.launch(recorded); })};
  for (const auto& theirs :
       peer_decoders(addresses_of(m, position.data(), tokens.data(), logits.data()), stream)) {
    generating(1, step)();
    generating(1, theirs)();
    const auto difference = ours.logits() - logits;
    require(q.reduce(difference * difference, plus{}).get() < 1e-3 * q.reduce(logits * logits, plus{}).get(),
            name);
    trials.insert(trials.end(), {generating(count, theirs), generating(count, stream.capture(theirs))});
  }
  const std::vector<double> seconds = median_seconds(trials, 5);
  double plain = seconds[3];
  double plain_graph = seconds[4];
  for (std::size_t n = 5; n < seconds.size(); n += 2) {
    plain = std::min(plain, seconds[n]);
    plain_graph = std::min(plain_graph, seconds[n + 1]);
  }
  const double bytes = bytes_per_token(m);
  results.add({name + ": direct", "plain launches", seconds[0], plain, 0, bytes});
  results.add({name + ": batch", "plain launches", seconds[1], plain, target, bytes});
  results.add({name + ": batch", "plain graph", seconds[1], plain_graph, 1, bytes});
  results.add({name + ": graph", "plain graph", seconds[2], plain_graph, 1, bytes});
}

}  // namespace

void transformer_decode(report& results, const device& gpu) {
  queue q{gpu};
  compare(results, q, transformer::large, 1.2);
  compare(results, q, transformer::small, 2);
}

}  // namespace kerjit::bench
