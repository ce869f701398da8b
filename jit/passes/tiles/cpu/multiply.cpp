#include <algorithm>
#include <numeric>

#include "dsl/ir/extension.hpp"
#include "jit/passes/tiles/cpu/whole_tiles.hpp"

namespace kerjit::jit::tiles::cpu {
namespace {

/// The sums of so many rows and vectors stay in registers, beside a row of `b` and an element of `a`.
constexpr int block_rows = 6;
/// Of the depth, in one trip of a block's loop.
constexpr int most_steps = 4;

struct product {
  vector_writer& out;
  const buffer& a;
  const buffer& b;
  const buffer* start;
  val each;
  val depth;
  const buffer& to;

  /// Element (i, j) from the one at `corner`.
  [[nodiscard]] static val beyond(val corner, const buffer& tile, int i, int j) {
    const std::int64_t elements =
        (tile.shape.rows > 1 ? i * tile.pitch : 0) + (tile.shape.columns > 1 ? j : 0);
    return corner.at(elements * ir::size_of(tile.element));
  }

  [[nodiscard]] val accumulate(val x, val y, val sum) const {
    if (a.element == to.element) return multiply_add(x, y, sum);
    return out
        .of(out.emit(ir::opcode::subword, a.element, {x.id, y.id, sum.bits_as(a.element).id},
                     static_cast<std::uint64_t>(ir::extension::dot_bf16)))
        .bits_as(to.element);
  }

  /// A column of `a` times a row of `b`.
  void add_step(const std::vector<val>& sums, int vectors, val in_a, val in_b) const {
    std::vector<val> across(vectors);
    for (int j = 0; j < vectors; ++j) across[j] = out.load(b.element, beyond(in_b, b, 0, j * out.unit.lanes));
    for (int i = 0; i < std::ssize(sums) / vectors; ++i) {
      const val x = out.load(a.element, beyond(in_a, a, i, 0));
      for (int j = 0; j < vectors; ++j) {
        const val sum = sums[(i * vectors) + j];
        out.set(sum, accumulate(x, across[j], out.get(sum)));
      }
    }
  }

  /// The sums of a large tile have left the nearer caches by the time of their next product.
  void prefetch_block(val row, val column, int vectors) const {
    const val corner = out.address(to, row, column - out.lane);
    const int line = line_bytes / static_cast<int>(ir::size_of(to.element));
    for (int i = 0; i < block_rows; ++i) {
      for (int j = 0; j < vectors * out.unit.lanes; j += line) out.prefetch(beyond(corner, to, i, j));
    }
  }

  void block(val row, int rows, val column, int vectors) const {
    const int lanes = out.unit.lanes;
    std::vector<val> sums;
    const val first = start != nullptr ? out.address(*start, row, column) : val{};
    for (int n = 0; n < rows * vectors; ++n) {
      sums.push_back(out.declare(
          start != nullptr ? out.load(to.element, beyond(first, *start, n / vectors, n % vectors * lanes))
                           : each));
    }
    const int steps = std::gcd(a.shape.columns, most_steps);
    out.repeat(out.integer(0), depth, steps, [&](val k) {
      const val in_a = out.address(a, row, k);
      const val in_b = out.address(b, k, column);
      for (int step = 0; step < steps; ++step)
        add_step(sums, vectors, beyond(in_a, a, 0, step), beyond(in_b, b, step, 0));
    });
    const val corner = out.address(to, row, column);
    for (int n = 0; n < rows * vectors; ++n)
      out.store(beyond(corner, to, n / vectors, n % vectors * lanes), out.get(sums[n]));
  }

  /// All rows, so that these columns of `b` stay in the nearest cache.
  void panel(val column, int vectors) const {
    const int whole = to.shape.rows / block_rows * block_rows;
    if (whole > 0) {
      out.repeat(whole, block_rows, [&](val row) {
        prefetch_block(row + block_rows, column, vectors);
        block(row, block_rows, column, vectors);
      });
    }
    if (whole < to.shape.rows) block(out.integer(whole), to.shape.rows - whole, column, vectors);
  }
};

}  // namespace

void multiply(vector_writer& out, const buffer& a, const buffer& b, const buffer* start, val each, val depth,
              const buffer& to) {
  const buffer left = a.element == to.element ? a : a.in_pairs();
  const product p{out, left, b, start, each, a.element == to.element ? depth : (depth + 1) >> 1, to};
  const int lanes = out.unit.lanes;
  const int registers_each = static_cast<int>(ir::size_of(to.element)) / 4;
  const int vectors = std::max((out.unit.registers - 1) / (block_rows + 1) / registers_each, 1);
  const int columns = to.shape.columns;
  const int in_panels = columns / (vectors * lanes) * vectors * lanes;
  const int in_vectors = columns / lanes * lanes;
  if (in_panels > 0)
    out.repeat(in_panels, std::int64_t{vectors} * lanes,
               [&](val first) { p.panel(first + out.lane, vectors); });
  if (in_vectors > in_panels) p.panel(out.lane + in_panels, (in_vectors - in_panels) / lanes);
  if (columns > in_vectors)
    out.when(out.lane < columns - in_vectors, [&] { p.panel(out.lane + in_vectors, 1); });
}

}  // namespace kerjit::jit::tiles::cpu
