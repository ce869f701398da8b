#include "algorithms/register_transposition.hpp"

#include <kerjit/dsl/item.hpp>
#include <kerjit/dsl/math.hpp>

#include <vector>

#include "algorithms/elements.hpp"

namespace kerjit::algorithms {
namespace {

constexpr int block_rows = 8;
/// Of one work-group's part, whose lines stay in the nearest cache until all of each has been used.
constexpr int part_rows = 64;
constexpr int part_columns = 256;

/// Among each `block_rows` neighbouring lanes, lane j's value k becomes lane k's value j.
void transpose_blocks(std::vector<value>& values) {
  for (int distance = 1; distance < block_rows; distance *= 2) {
    const var<bool> is_upper = (own_lane() & distance) != 0;
    for (int k = 0; k < block_rows; ++k) {
      if ((k & distance) != 0) continue;
      const value low = values[k];
      const value high = values[k + distance];
      values[k] = select(is_upper, shuffled(high, own_lane() ^ distance), low);
      values[k + distance] = select(is_upper, high, shuffled(low, own_lane() ^ distance));
    }
  }
}

}  // namespace

void transpose_in_registers(launcher& call, const frame& arrays, const formula& from,
                            std::uint64_t crossing) {
  const elements all{call, arrays, from};
  const number_argument columns = call.pass_number(arrays.count(inner));
  const number_argument rows = call.pass_number(arrays.count(middle));
  call.specialize(crossing);

  const auto assign_block = [&](const index& left, const index& top, const index& layer) {
    // The last block is read from further up, and skips the rows that the one before it wrote.
    const index first_row = min(top, *rows - block_rows);
    std::vector<std::vector<value>> crossed(arrays.arrays.size());
    for (std::size_t n = 0; n < crossed.size(); ++n) {
      if ((crossing >> n & 1U) == 0) continue;
      for (int k = 0; k < block_rows; ++k) {
        const index column = min(left + (own_lane() & -block_rows) + k, *columns - 1);
        crossed[n].push_back(all.load(n, {column, first_row + (own_lane() & (block_rows - 1)), layer}));
      }
      transpose_blocks(crossed[n]);
    }
    for (int k = 0; k < block_rows; ++k) {
      const position at{left + own_lane(), first_row + k, layer};
      KJ_IF (at[middle] >= top) {
        KJ_IF (at[inner] < *columns) {
          value loaded;
          for (std::size_t n = 0; n < crossed.size(); ++n) {
            if (elements::is_loaded(arrays.arrays[n]))
              loaded.append(crossed[n].empty() ? all.load(n, at) : crossed[n][k]);
          }
          all.store(at, {all.evaluate(pinned(loaded))});
        }
      }
    }
  };
  call.launch_groups(3,
                     {divide_up(arrays.count(inner), part_columns),
                      divide_up(arrays.count(middle), part_rows), arrays.count(outer)},
                     1, [&] {
                       const nd_item<3> it;
                       const index left = it.get_group(2) * part_columns;
                       const index top = it.get_group(1) * part_rows;
                       unroll(1);
                       for (const index row : loop(top, min(top + part_rows, *rows), block_rows)) {
                         unroll(1);
                         for (const index column : loop(left, min(left + part_columns, *columns), warp_size))
                           assign_block(column, row, it.get_group(0));
                       }
                     });
}

}  // namespace kerjit::algorithms
