// A network's linear layer, y = epilogue(x w^T), for any element type that mma takes.
#pragma once

#include <kerjit/kerjit.hpp>

namespace tiles {

namespace kj = kerjit;

/// One program's part of x w^T. Each array has its depth last.
template <class T>
auto product(const kj::mdspan<const T, 2>& x, const kj::mdspan<const T, 2>& w,
             const kj::var<std::int64_t>& row, const kj::var<std::int64_t>& column,
             const kj::tile_extents& size, const kj::var<int>& depth) {
  kj::tile<kj::mma_result<T>> sum(size);
  for (const auto k : kj::loop(0, x.extent(1), depth))
    sum = mma(load_tile(x, {row, k}, {size.rows, depth}),
              transposed(load_tile(w, {column, k}, {size.columns, depth})), sum);
  return sum;
}

/// One template serves a tile and a number.
template <class T>
T gelu(const T& x) {
  const T half = x * 0.5F;
  return half + (half * kj::fast::tanh(x * (0.7978845608F + (0.0356774081F * (x * x)))));
}

using bf16 = kj::bfloat16;

inline const kj::kernel linear_gelu{
    "linear_gelu", [](kj::tile_item<2> it, kj::mdspan<bf16, 2> y, kj::mdspan<const bf16, 2> x,
                      kj::mdspan<const bf16, 2> w, kj::mdspan<const bf16, 1> bias) {
      const auto row = it.get_id(0) * 128;
      const auto column = it.get_id(1) * 256;
      store_tile(y, {row, column},
                 gelu(product(x, w, row, column, {128, 256}, 64) + load_tile(bias, {column}, {1, 256})));
    }};

}  // namespace tiles
