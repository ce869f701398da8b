#include "jit/passes/tiles/layout.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "dsl/ir/evaluate.hpp"
#include "jit/analysis/intervals.hpp"

namespace kerjit::jit::tiles {
namespace {

int power_above(std::int64_t n) { return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(n))); }

/// A warpgroup takes 64 rows at a time. Four would have too few registers each.
thread_layout for_products(int rows) {
  const int blocks = ir::divide_up(rows, 64);
  const int groups = blocks <= 3 ? blocks : ir::round_up(blocks, 3) <= ir::round_up(blocks, 2) ? 3 : 2;
  return {{1, 8, 2, 4 * groups}, {2, 4, 1, 1}, true};
}

thread_layout for_streaming(shape reach, std::int64_t largest, int widest_bytes) {
  // With 16 elements a thread has several accesses in flight; past 32, it would run out of registers.
  const int threads = std::max(std::clamp(power_above(largest / 16), warp_size, 256),
                               std::min(power_above(largest / 32), 1024));
  const int run = reach.columns == 1 ? 1 : std::min(16 / widest_bytes, 8);
  // Eight lanes cover a line of the cache. The fewer share a row, the shorter its reduction is.
  const int wanted = std::max(threads / std::min(power_above(reach.rows), threads), 8);
  const int across = reach.rows == 1 ? threads : std::min(wanted, power_above(reach.columns / run));
  const int lanes = std::min(across, warp_size);
  const int warps = across / lanes;
  return {{1, warp_size / lanes, 1, threads / warp_size / warps}, {run, lanes, 1, warps}};
}

}  // namespace

thread_layout choose_layout(const ir::function& f, const shapes& found) {
  shape reach;
  std::int64_t largest = 1;
  int product_rows = 0;
  std::uint32_t widest_bytes = 0;
  for (const ir::value v : f.values()) {
    const shape own = found.of(v);
    reach = {std::max(reach.rows, own.rows), std::max(reach.columns, own.columns)};
    largest = std::max(largest, own.size());
    if (f[v].op == ir::opcode::tile_product) product_rows = std::max(product_rows, own.rows);
    if ((f[v].op == ir::opcode::tile_load || f[v].op == ir::opcode::tile_store) && own.columns > 1)
      widest_bytes = std::max(widest_bytes, ir::size_of(ir::moved_type(f, v)));
  }
  if (product_rows != 0) return for_products(product_rows);
  return for_streaming(reach, largest, widest_bytes == 0 ? 4 : static_cast<int>(widest_bytes));
}

std::uint64_t neutral_bits(ir::reduction how, ir::type t) {
  using enum ir::reduction;
  const auto real = [&](double x) { return ir::convert(std::bit_cast<std::uint64_t>(x), ir::type::f64, t); };
  const auto whole = [&](__int128_t n) {
    return ir::convert(static_cast<std::uint64_t>(n), ir::type::u64, t);
  };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (how == multiply) return whole(1);
  if (how == minimum || how == maximum) return real(how == minimum ? infinity : -infinity);
  if (ir::is_float(t)) return real(how == add ? -0.0 : std::numeric_limits<double>::quiet_NaN());
  if (how == min || how == max) return whole(how == min ? interval::of(t).high : interval::of(t).low);
  return whole(how == bit_and ? -1 : 0);
}

}  // namespace kerjit::jit::tiles
