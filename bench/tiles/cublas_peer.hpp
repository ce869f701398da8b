// cuBLASLt's y = x w^T.
#pragma once

#include <library_types.h>

#include <vector>

#include "bench/tiles/contest.hpp"
#include "bench/tiles/product.hpp"

namespace kerjit::bench::tiled {

struct dense_product {
  sizes size;
  cudaDataType operands;  ///< Floats are multiplied as tfloat32.
  cudaDataType result;
  void* y;
  const void* x;
  std::vector<const void*> w;  ///< The calls take them in turn.
};

/// A way for each of the algorithms that its heuristic puts first.
std::vector<way> cublas_ways(contest& run, const dense_product& product);

}  // namespace kerjit::bench::tiled
