// The heart of attention in one pass.
#pragma once

#include <kerjit/kerjit.hpp>

namespace tiles {

namespace kj = kerjit;

/// A softmax-weighted mean of rows that arrive in batches.
class running_mean {
 public:
  explicit running_mean(const kj::tile_extents& size)
      : sum_{size}, total_{{size.rows, 1}}, top_{{size.rows, 1}, -1e30F} {}

  /// Each row of `values` has the weight 2^(score * scale).
  template <class T>
  void add(const kj::tile<float>& scores, const kj::var<float>& scale, const kj::tile<T>& values) {
    const auto higher = max(top_, reduce(scores, kj::maximum{}, kj::along{1}) * scale);
    const auto weights = kj::fast::exp2((scores * scale) - higher);
    const auto shrink = kj::fast::exp2(top_ - higher);
    total_ = (total_ * shrink) + reduce(weights, kj::plus{}, kj::along{1});
    sum_ = mma(kj::cast<T>(weights), values, sum_ * shrink);
    top_ = higher;
  }

  [[nodiscard]] kj::tile<float> result() const { return sum_ * (1 / total_); }
  /// Of the weights, for joining the means of several programs. It is minus infinity until something is
  /// added.
  [[nodiscard]] kj::tile<float> log2_total() const { return top_ + kj::fast::log2(total_); }

 private:
  kj::tile<float> sum_, total_, top_;
};

}  // namespace tiles
