// The rule that gives a product its tiles.
#pragma once

#include <kerjit/dsl/opcode.hpp>
#include <kerjit/runtime/queue.hpp>

#include <cstdint>

namespace kerjit::algorithms {

/// Of each of `batches` products.
struct product_size {
  std::int64_t batches;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  ir::type element;
};

struct product_tile {
  int rows;
  int columns;
  int depth;
};

struct product_plan {
  product_tile tile;
  int splits = 1;  ///< The programs that share the depth of one tile. Only a single product is split.
};

/// For a kernel with so many sums.
product_plan plan_product(const queue& q, const product_size& size, int sums);

/// Whether the device has matrix instructions for it.
bool has_tensor_cores(const queue& q, ir::type element);

}  // namespace kerjit::algorithms
