// From the logits to a token, on the device.
#pragma once

#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace transformer {

namespace kj = kerjit;

struct sampling {
  float temperature = 0;  ///< At 0, the likeliest token is taken.
  int top_k = 50;         ///< Only so many of the likeliest are drawn from,
  float top_p = 1;        ///< and of those, only enough to have this share of their probability.
  std::uint64_t seed = 0;
};
KJ_STRUCT(sampling, temperature, top_k, top_p, seed)

/// Moves one of the tokens, whose logits descend, to the front.
inline const kj::kernel draw{
    "draw", [](kj::item<1> /*only*/, kj::span<std::int64_t> tokens, kj::span<const float> logits,
               kj::span<const int> position, kj::var<sampling> s) {
      const auto weight = [&](auto n) { return exp((logits[n] - logits[0]) / s.temperature); };
      kj::var<int> count;
      const auto sum_up_to = [&](kj::var<float> enough) {
        kj::var<float> sum = 0;
        count = 0;
        $do_while(sum < enough && count < logits.size()) sum += weight(count++);
        return sum;
      };
      const auto kept = sum_up_to(s.top_p * sum_up_to(INFINITY));
      sum_up_to(kept * kj::random_stream{s.seed, position[0]}.uniform());
      tokens[0] = tokens[count - 1];
    }};

/// The token is the first element of the result. Each seed and position gives a draw of its own.
inline kj::view<std::int64_t> pick(kj::queue& q, const kj::view<float>& logits, const sampling& s,
                                   const kj::view<int>& position) {
  if (s.temperature == 0) return q.argmax(logits).elements();
  const kj::buffer<float> best{q, std::min<std::size_t>(s.top_k, logits.size())};
  kj::buffer<std::int64_t> tokens{q, best.size()};
  q.top_k(best, tokens, logits);
  q.launch(draw, kj::range{1}, tokens, best, position, s);
  return tokens;
}

}  // namespace transformer
