// The attention samples, beside the Python peers of tile_peers.py.
#include <algorithm>
#include <numeric>
#include <random>

#include "bench/tiles/contest.hpp"
#include "bench/tiles/product.hpp"
#include "samples/tiles/paged_decode.hpp"

namespace kerjit::bench::tiled {
namespace {

/// Of 16,384 tokens in all, in a model of width 2,048.
void race(contest& run, const std::string& kind, int length, ::tiles::attention_shape shape, double target) {
  const std::string name = fmt::format("attention, {}, {} x {}", kind, length, shape.width);
  if (!run.results.wants(name)) return;
  queue& q = run.q;
  const int heads = 16384 / length * 2048 / shape.width;
  const ndarray<bf16, 3> out{q, {heads, length, shape.width}};
  const auto queries = noise<bf16>(q, {heads, length, shape.width}, 1);
  const auto keys = noise<bf16>(q, {heads, length, shape.width}, 2);
  const auto values = noise<bf16>(q, {heads, length, shape.width}, 3);
  std::vector<way> ways;
  for (const auto& [rows, step] : {std::pair{192, 128}, {128, 128}}) {
    shape.rows = rows;
    shape.keys = step;
    ways.push_back({fmt::format("{} x {}", rows, step), [&, shape](int) {
                      q.launch(::tiles::attend, range{heads, parts_of(length, shape.rows)}, out, queries,
                               keys, values, shape);
                    }});
  }
  const entrant ours = run.best_of(ways);
  run.add_python_rows(name, ours, median_seconds({ours.seconds_of_a_call}, 7)[0], target);
}

}  // namespace

void attention(contest& run) {
  for (const int width : {64, 128}) {
    for (const int length : {1024, 4096, 16384}) {
      const double target = length < 4096 ? 0.9 : 1;
      race(run, "full", length, {.width = width, .is_causal = 0}, target);
      race(run, "causal", length, {.width = width}, target);
    }
  }
  race(run, "cap", 4096, {.cap = 50}, 1.5);
  race(run, "window", 4096, {.window = 1024}, 1.5);
  race(run, "cap and window", 4096, {.window = 1024, .cap = 50}, 1.5);
}

void paged_decode(contest& run) {
  using ::tiles::head_width;
  using ::tiles::page_length;
  constexpr int sequences = 32;
  constexpr int length = 4096;
  constexpr int heads = 8;
  constexpr int sharing = 4;
  constexpr int pages = sequences * length / page_length;
  const std::string name = "paged decode, 32 x 4096";
  if (!run.results.wants(name)) return;
  queue& q = run.q;
  std::vector<int> order(pages);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937{1});
  const ndarray<int, 2> table{q, {sequences, pages / sequences}, order};
  const buffer<int> lengths{q, std::vector(sequences, length)};
  const ndarray<bf16, 4> out{q, {sequences, heads, sharing, head_width}};
  const auto queries = noise<bf16>(q, {sequences, heads, sharing, head_width}, 1);
  const auto keys = noise<bf16>(q, {pages, heads, page_length, head_width}, 2);
  const auto values = noise<bf16>(q, {pages, heads, page_length, head_width}, 3);
  const entrant ours = run.best_of({{"", [&](int) {
                                       q.launch(::tiles::paged_decode, range{sequences, heads}, out, queries,
                                                keys, values, table, lengths);
                                     }}});
  const double bytes = 2.0 * sizeof(bf16) * static_cast<double>(keys.elements().size());
  run.results.add({name, "the card's bandwidth", median_seconds({ours.seconds_of_a_call}, 7)[0],
                   bytes / cuda_stream::peak_bandwidth(), 0.85, bytes, true});
}

}  // namespace kerjit::bench::tiled
