#include "algorithms/expressions/product_plan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <span>

#include "algorithms/machinery/launcher.hpp"
#include "dsl/ir/operation.hpp"
#include "runtime/queue/queue_state.hpp"

namespace kerjit::algorithms {
namespace {

/// Among equals, the first wins.
constexpr std::array sides{128, 256, 192, 64, 32};
constexpr std::array widths{128, 256, 192, 64, 32, 96, 160};

/// Costs are in the time that a compute unit takes for one multiplication and addition.
struct machine {
  int most_sums;  ///< Rows times columns.
  int row_step;   ///< Fewer rows take as long as so many.
  int depth;
  int most_loaded = 0;  ///< A tile is deeper if its rows and columns together are half of this or fewer.
  int load_cost = 0;    ///< Of an element that is loaded from the cache while others are multiplied.
  int memory_cost = 0;  ///< Of one that comes from memory.
  /// The instructions read their operands where loads write them, so half of a product's time adds to those.
  bool shares_port = false;
  int left_cost = 0;   ///< Of an element of the left operand that is loaded before the multiplications.
  int right_cost = 0;  ///< Likewise. The CPU packs this one.
  double store_cost;
  double launch_cost;  ///< Of the launches that add up a split product.
  bool has_all_widths = false;
  /// Compute units share the cache's bandwidth, so loads cost less while some are idle, down to this share.
  double least_load_share = 1;
  /// The chance that a unit runs at half speed, as a core does whose other hardware thread is busy.
  double slow_chance = 0;
};

const jit::tile_hardware& hardware_of(const queue& q) {
  return detail::access::state(q)->device().has().tiles;
}

machine machine_for(const queue& q, ir::type element, int sums) {
  const auto bytes = static_cast<int>(ir::size_of(element));
  if (has_lane_items(q)) {
    return {.most_sums = (bytes == 8 ? 128 : 256) * 256 / sums,
            .row_step = 8,
            .depth = 128,
            .left_cost = 12,
            .right_cost = 18,
            .store_cost = 30,
            .launch_cost = 2e5,
            .has_all_widths = true,
            .slow_chance = 0.05};
  }
  const jit::tile_hardware& has = hardware_of(q);
  if (!has.multiplies(element)) {
    return {.most_sums = (bytes == 8 ? 64 : 128) * 128 / sums,
            .row_step = 32,
            .depth = 16,
            .load_cost = 16,
            .memory_cost = 64,
            .store_cost = 20,
            .launch_cost = 1e6};
  }
  // A product of 8-bit floats keeps two sums: see `add_product`.
  const bool is_halved = !has.group_products || element == ir::type::e4m3 || element == ir::type::e5m2;
  return {.most_sums = (is_halved ? 128 : 256) * 128 / sums,
          .row_step = 64,
          .depth = 128 / bytes,
          .most_loaded = (has.local_memory_bytes > 200 << 10 ? 384 : 192) / sums,
          .load_cost = has.group_products ? 45 : 75,
          .memory_cost = 300,
          .shares_port = has.group_products,
          .store_cost = 100,
          .launch_cost = 1e7,
          .has_all_widths = has.group_products,
          .least_load_share = has.group_products ? 0.8 : 1};
}

/// For how many tiles' time the device is busy. Units of one speed finish in waves. Others share the tiles
/// out and then wait for the last, so they do better with several small tiles each.
double turns(const machine& on, std::int64_t tiles, std::int64_t units) {
  return std::lerp(static_cast<double>(divide_up(tiles, units)),
                   static_cast<double>(tiles + units - 1) / static_cast<double>(units),
                   std::min(on.slow_chance * static_cast<double>(units - 1), 1.0));
}

/// Of one element of the depth, while this share of the compute units has a tile.
double step_cost(const machine& on, const product_tile& tile, double occupied) {
  const auto products = static_cast<double>(round_up(tile.rows, on.row_step) * tile.columns);
  const int elements = tile.rows + tile.columns;
  const double loads = on.load_cost * elements * std::clamp(occupied, on.least_load_share, 1.0);
  return std::max(products, loads + (on.shares_port ? products / 2 : 0)) + (on.left_cost * tile.rows) +
         (on.right_cost * tile.columns);
}

}  // namespace

bool has_tensor_cores(const queue& q, ir::type element) { return hardware_of(q).multiplies(element); }

product_plan plan_product(const queue& q, const product_size& size, int sums) {
  const machine on = machine_for(q, size.element, sums);
  const auto units = static_cast<std::int64_t>(q.get_device().compute_units());
  const double streaming = static_cast<double>(on.memory_cost * size.batches * (size.rows + size.columns)) *
                           static_cast<double>(size.depth) / static_cast<double>(units);
  product_plan best{};
  double least = std::numeric_limits<double>::infinity();
  for (const int side : sides) {
    for (const int columns : std::span{widths}.first(on.has_all_widths ? widths.size() : sides.size())) {
      // Few rows come in few sizes, as each costs a compile.
      const int rows = static_cast<int>(
          std::min<std::int64_t>(side, std::bit_ceil<std::uint64_t>(std::max<std::int64_t>(size.rows, 8))));
      if (rows * columns > on.most_sums || side < on.row_step) continue;
      const std::int64_t tiles = size.batches * divide_up(size.rows, rows) * divide_up(size.columns, columns);
      const int depth = on.depth * std::clamp(on.most_loaded / (rows + columns), 1, 4);
      const product_tile tile{
          rows, columns,
          static_cast<int>(std::min<std::int64_t>(
              std::bit_floor<unsigned>(depth),
              std::bit_ceil<std::uint64_t>(std::max<std::int64_t>(size.depth, on.depth / 2))))};
      for (int splits = 1; splits == 1 || (size.batches == 1 && sums == 1 && tiles * splits <= units);
           splits *= 2) {
        const double step =
            step_cost(on, tile, static_cast<double>(tiles * splits) / static_cast<double>(units));
        const auto share = static_cast<double>(round_up(divide_up(size.depth, splits), tile.depth));
        const double joining = splits == 1 ? 0 : on.launch_cost + (2000.0 * rows * columns);
        const double busy =
            turns(on, tiles * splits, units) * ((share * step) + (on.store_cost * rows * columns));
        // Where memory sets the pace, more programs gain little.
        const double cost = std::max(busy, (0.9 * streaming) + (0.1 * busy)) + joining;
        if (cost >= least) continue;
        least = cost;
        best = {tile, splits};
      }
    }
  }
  return best;
}

}  // namespace kerjit::algorithms
