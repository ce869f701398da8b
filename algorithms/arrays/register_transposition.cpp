#include "algorithms/arrays/register_transposition.hpp"

#include <kerjit/dsl/item.hpp>
#include <kerjit/dsl/math.hpp>

#include <algorithm>
#include <vector>

#include "algorithms/machinery/elements.hpp"

namespace kerjit::algorithms {
namespace {

/// What a warp assigns at one time: a line of squares, each in `side` neighbouring lanes.
struct block_shape {
  int side;
  int rows;  ///< One of these two is `side`, and the other is the warp's size.
  int columns;
  int overhangs;  ///< As a truth value: the array has fewer rows than a block.

  static block_shape fitting(std::int64_t all_rows, std::int64_t all_columns) {
    const int side = std::min(all_rows, all_columns) <= 4 ? 4 : 8;
    const bool is_upright = all_columns <= warp_size / 2 && all_columns < all_rows;
    const int height = is_upright ? warp_size : side;
    return {side, height, is_upright ? side : warp_size, all_rows < height ? 1 : 0};
  }

  [[nodiscard]] bool is_upright() const { return rows > columns; }
};

/// What one work-group assigns. Its lines stay in the nearest cache until all of each has been used.
struct part_shape {
  int rows;
  int columns;

  static part_shape fitting(const iteration_space& arrays, const block_shape& block) {
    constexpr int length = 256;
    constexpr std::int64_t most_cached_bytes = 32 << 20;
    if (block.is_upright()) return {length, length};
    // From memory, it pays to read few enough of a source's rows for the processor to follow each.
    const bool streams =
        arrays.count(middle) >= length && product(arrays.extents) * arrays.read_bytes() > most_cached_bytes;
    return streams ? part_shape{length, warp_size} : part_shape{64, length};
  }
};

/// Among each `values.size()` neighbouring lanes, lane j's value k becomes lane k's value j.
void transpose_squares(std::vector<value>& values) {
  const auto side = static_cast<int>(values.size());
  for (int distance = 1; distance < side; distance *= 2) {
    const var<bool> is_upper = (own_lane() & distance) != 0;
    for (int k = 0; k < side; ++k) {
      if ((k & distance) != 0) continue;
      const value low = values[k];
      const value high = values[k + distance];
      values[k] = select(is_upper, shuffled(high, own_lane() ^ distance), low);
      values[k + distance] = select(is_upper, high, shuffled(low, own_lane() ^ distance));
    }
  }
}

class register_transposition {
 public:
  register_transposition(launcher& call, const iteration_space& arrays, const formula& from,
                         std::uint64_t crossing)
      : space_{arrays},
        crossing_{crossing},
        block_{block_shape::fitting(arrays.count(middle), arrays.count(inner))},
        part_{part_shape::fitting(arrays, block_)},
        all_{call, arrays, from},
        columns_{call.pass_number(arrays.count(inner))},
        rows_{call.pass_number(arrays.count(middle))} {
    call.specialize(crossing);
    call.specialize(block_);
    call.specialize(part_);
  }

  void launch(launcher& call) const {
    call.launch_groups(3,
                       {divide_up(space_.count(inner), part_.columns),
                        divide_up(space_.count(middle), part_.rows), space_.count(outer)},
                       1, [&] { trace(); });
  }

 private:
  void trace() const {
    all_.read_numbers();
    const nd_item<3> it;
    const index left = it.get_group(2) * part_.columns;
    const index top = it.get_group(1) * part_.rows;
    unroll(1);
    for (const index row : loop(top, min(top + part_.rows, *rows_), block_.rows)) {
      unroll(1);
      for (const index column : loop(left, min(left + part_.columns, *columns_), block_.columns))
        assign_block(column, row, it.get_group(0));
    }
  }

  /// Where a lane is, across a block that has this extent: on the line of squares, or within its own.
  [[nodiscard]] static var<int> lane_across(int extent) {
    return extent == warp_size ? own_lane() : own_lane() & (extent - 1);
  }
  /// Likewise, where its square starts.
  [[nodiscard]] var<int> square_across(int extent) const {
    return extent == warp_size ? own_lane() & -block_.side : var<int>{0};
  }

  /// Array n's elements in this lane's column of its square.
  [[nodiscard]] std::vector<value> read_across(std::size_t n, const position& corner) const {
    const index row = corner[middle] + lane_across(block_.rows);
    std::vector<value> found;
    for (int k = 0; k < block_.side; ++k) {
      const index column = min(corner[inner] + square_across(block_.columns) + k, *columns_ - 1);
      const auto load = [&] { return all_.load(n, {column, row, corner[outer]}); };
      if (block_.overhangs == 0) {
        found.push_back(load());
      } else {
        found.push_back(value::zeros(types_of(*space_.arrays[n].given.type)));
        KJ_IF (row < *rows_) found.back() = load();
      }
    }
    transpose_squares(found);
    return found;
  }

  void assign_block(const index& left, const index& top, const index& layer) const {
    // The last block is read from further up, and skips the rows that the one before it wrote.
    const index first_row = block_.overhangs == 0 ? min(top, *rows_ - block_.rows) : top;
    std::vector<std::vector<value>> crossed(space_.arrays.size());
    for (std::size_t n = 0; n < crossed.size(); ++n) {
      if ((crossing_ >> n & 1U) != 0) crossed[n] = read_across(n, {left, first_row, layer});
    }
    for (int k = 0; k < block_.side; ++k) {
      const position at{left + lane_across(block_.columns), first_row + square_across(block_.rows) + k,
                        layer};
      KJ_IF (block_.overhangs == 0 ? at[middle] >= top : at[middle] < *rows_) {
        KJ_IF (at[inner] < *columns_) {
          value loaded;
          for (std::size_t n = 0; n < crossed.size(); ++n) {
            if (elements::is_loaded(space_.arrays[n]))
              loaded.append(crossed[n].empty() ? all_.load(n, at) : crossed[n][k]);
          }
          all_.store(at, {all_.evaluate(pinned(loaded))});
        }
      }
    }
  }

  const iteration_space& space_;
  std::uint64_t crossing_;
  block_shape block_;
  part_shape part_;
  elements all_;
  number_argument columns_;
  number_argument rows_;
};

}  // namespace

void transpose_in_registers(launcher& call, const iteration_space& arrays, const formula& from,
                            std::uint64_t crossing) {
  register_transposition{call, arrays, from, crossing}.launch(call);
}

}  // namespace kerjit::algorithms
