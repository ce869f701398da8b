#include <fmt/core.h>

#include <algorithm>
#include <any>
#include <iterator>

#include "bench/applications/applications.hpp"
#include "bench/applications/decode_peer.hpp"
#include "bench/applications/random_model.hpp"

namespace kerjit::bench {
namespace {

using transformer::block_size;
using transformer::four_bit_matrix;
using four_bit_model = transformer::model<four_bit_matrix>;
using four_bit_decoder = transformer::decoder<four_bit_matrix>;

const kernel by_rows{"by rows", [](item<2> it, span<vec<std::uint32_t, 4>> blocks, span<half> scales,
                                   mdspan<const transformer::weight_square, 2> squares) {
                       const auto& square = squares(it[0] / block_size, it[1]);
                       for (int n = 0; n < 4; ++n)
                         blocks[it.get_linear_id()][n] = square.words[n][it[0] % block_size] ^ 0x88888888U;
                       scales[it.get_linear_id()] = square.scales[it[0] % block_size];
                     }};

/// The same numbers as the sample has, in the peer's types and layouts.
class peer_copy {
 public:
  peer_copy(const queue& q, const four_bit_model& m, const four_bit_decoder& d, int* position, int* tokens,
            float* logits)
      : q_{q} {
    const transformer::config& c = m.size;
    addresses = {c.width,
                 as<half>(m.embeddings.elements()),
                 {},
                 as<float>(m.final_gain),
                 stacked({m.classifier}),
                 position,
                 tokens,
                 logits};
    for (int n = 0; n < c.layers; ++n) {
      const auto& l = m.layers[n];
      half* const keys = as<half>(d.caches()[n].elements());
      addresses.layers.push_back({as<float>(l.attention_gain), as<float>(l.ffn_gain), stacked({l.qkv}),
                                  stacked({l.output}), stacked({l.gate, l.up}), stacked({l.down}), keys,
                                  keys + (d.caches()[n].elements().size() / 2)});
    }
  }

  peer_model addresses;

 private:
  template <class T>
  buffer<T> kept(std::size_t count) {
    return std::any_cast<buffer<T>>(memory_.emplace_back(buffer<T>{q_, count}));
  }

  template <class T>
  T* as(const view<bfloat16>& from) {
    const buffer<T> to = kept<T>(from.size());
    q_.assign(to, cast<float>(from));
    return to.data();
  }

  peer_model::matrix stacked(const std::vector<four_bit_matrix>& parts) {
    const std::size_t each = parts[0].squares.elements().size() * block_size;
    const auto blocks = kept<vec<std::uint32_t, 4>>(parts.size() * each);
    const auto scales = kept<half>(blocks.size());
    for (std::size_t n = 0; n < parts.size(); ++n) {
      q_.launch(by_rows, range{parts[n].rows, parts[n].squares.extent(1)}, blocks.subspan(n * each, each),
                scales.subspan(n * each, each), parts[n].squares);
    }
    return {blocks.data(), scales.data()};
  }

  queue q_;
  std::vector<std::any> memory_;
};

double bytes_per_token(const four_bit_model& m, const four_bit_decoder& d) {
  const auto of = [](const four_bit_matrix& w) { return w.squares.elements().size_bytes(); };
  const auto& l = m.layers[0];
  const std::size_t layer =
      of(l.qkv) + of(l.output) + of(l.gate) + of(l.up) + of(l.down) + d.caches()[0].elements().size_bytes();
  return static_cast<double>(of(m.classifier) + (m.layers.size() * layer));
}

/// Times the last tokens of a full context, against the fastest of the peers.
void compare(report& results, queue& q, const transformer::config& size, double target) {
  const std::string name = fmt::format("token, width {}", size.width);
  if (!results.wants(name)) return;
  constexpr int count = 32;
  const int first = size.context - count;
  const four_bit_model m = random_model<four_bit_matrix>(q, size);
  four_bit_decoder ours{q, m};
  int seed = 0;
  for (const auto& cache : ours.caches()) {
    q.assign(cache, random_normal(--seed, {cache.extent(0), size.context, size.head_size}));
    const auto keys = cache.slice(between{0, size.kv_heads}, all, all);
    q.assign(keys, 3.0F * keys);
  }
  const buffer<int> position{q, 1};
  const buffer<int> tokens{q, size.context + 1};
  const buffer<float> logits{q, size.vocabulary};
  const peer_copy copy{q, m, ours, position.data(), tokens.data(), logits.data()};
  const cuda_stream stream;

  const auto generating = [&](int steps, const std::function<void()>& step) -> trial {
    return [&, steps, step] {
      q.fill(ours.position(), first);
      q.fill(ours.token(), 1);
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
  std::vector<std::function<void()>> peers;
  for (const overlap how : overlaps)
    std::ranges::move(peer_decoders(copy.addresses, stream, how), std::back_inserter(peers));
  for (const auto& theirs : peers) {
    generating(1, step)();
    generating(1, theirs)();
    const auto difference = ours.logits() - logits;
    require(q.reduce(difference * difference, plus{}).get() < 1e-3 * q.reduce(logits * logits, plus{}).get(),
            name);
    trials.insert(trials.end(), {generating(count, theirs), generating(count, stream.capture(theirs))});
  }
  const std::vector<double> seconds = median_seconds(trials, 5);
  const auto [plain, plain_graph] =
      best_of_cuda(std::span{seconds}.first(3 + (2 * peers.size() / overlaps.size())));
  const double bytes = bytes_per_token(m, ours);
  results.add({name + ": direct", "plain launches", seconds[0], plain, 0, bytes});
  results.add({name + ": batch", "plain launches", seconds[1], plain, target, bytes});
  results.add({name + ": batch", "plain graph", seconds[1], plain_graph, 1, bytes});
  results.add({name + ": graph", "plain graph", seconds[2], plain_graph, 1, bytes});
  add_best_of_cuda(results, name, seconds, bytes);
}

}  // namespace

void transformer_decode(report& results, const device& gpu) {
  queue q{gpu};
  compare(results, q, model_shape(32, 4096, 14336, 32, 8, 32000, 4096), 1.2);
  compare(results, q, model_shape(12, 768, 2048, 12, 4, 32000, 1024), 2);
}

}  // namespace kerjit::bench
