// Element-wise assignment: a range kernel, or squares when a source runs across the destination.
#include <kerjit/algorithms/assign.hpp>
#include <kerjit/dsl/group_algorithms.hpp>
#include <kerjit/error.hpp>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <span>

#include "algorithms/arrays/algorithms.hpp"
#include "algorithms/arrays/long_values.hpp"
#include "algorithms/arrays/register_transposition.hpp"
#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/elements.hpp"

namespace kerjit::algorithms {
namespace {

/// With a shorter side, a square would be mostly empty. The CPU has narrow squares, and needs only one such
/// side.
constexpr std::int64_t shortest_square_side = 16;
/// The CPU does better to pass over a source once for each of fewer rows.
constexpr std::int64_t fewest_rows_for_squares = 4;
constexpr std::int64_t tile_memory_bytes = 48 << 10;
/// A GPU's thread takes several elements only from long rows, so shorter ones are walked as one.
constexpr std::int64_t shortest_gpu_row = 512;

void assign_directly(queue& q, const iteration_space& arrays, const formula& from) {
  launcher call{q, "assign", from};
  call.allow_assertions();
  const elements all{call, arrays, from};
  const bool has_rows = arrays.fastest(outer) != arrays.rank();
  call.launch_range(has_rows ? 2 : 1, {arrays.count(inner), arrays.count(outer), 1}, [&] {
    const position at = has_rows ? position{item<2>{}[1], 0, item<2>{}[0]} : position{item<1>{}[0]};
    all.store(at, {all.at(at)});
  });
}

/// The dimension along which the array is contiguous, if that is not the last; else the rank.
std::size_t crossing_dimension(const iteration_space& arrays, const array& one, bool lane_items) {
  const std::size_t last = arrays.rank() - 1;
  if (!one.is_memory() || one.is_written || std::abs(one.strides[last]) <= 1) return arrays.rank();
  const auto is_unit = [](std::int64_t stride) { return std::abs(stride) == 1; };
  const auto d = static_cast<std::size_t>(std::ranges::find_if(one.strides, is_unit) - one.strides.begin());
  if (d >= last) return arrays.rank();
  const auto [shorter, longer] = std::minmax(arrays.extents[d], arrays.extents[last]);
  const bool pays =
      (lane_items ? longer : shorter) >= shortest_square_side && arrays.extents[d] >= fewest_rows_for_squares;
  return pays ? d : arrays.rank();
}

/// A work-group reads a square of each crossing array along the middle part, and writes along the inner one.
class transposition {
 public:
  struct plan {
    std::uint64_t crossing = 0;  ///< A bit for each array that passes through work-group memory.
    int side;
    int warps;
  };

  /// The squares start this many columns and rows early, which puts their edges on the memory's own lines.
  struct skew {
    std::int64_t columns;
    std::int64_t rows;
  };

  transposition(launcher& call, const iteration_space& arrays, const formula& from, const plan& how,
                skew early)
      : space_{arrays},
        plan_{how},
        all_{call, arrays, from},
        columns_{call.pass_number(arrays.count(inner))},
        rows_{call.pass_number(arrays.count(middle))},
        early_columns_{call.pass_number(early.columns)},
        early_rows_{call.pass_number(early.rows)} {
    call.specialize(how);
  }

  void trace() const {
    all_.read_numbers();
    std::vector<typed_memory> squares;
    for (std::size_t n = 0; n < space_.arrays.size(); ++n) {
      if (!crosses(n)) continue;
      squares.push_back(typed_memory::local(*space_.arrays[n].given.type, plan_.side * (plan_.side + 1)));
      fill(squares.back(), n);
    }
    group_barrier(group<3>{});
    std::vector<value> loaded;
    for_each_place([&](const var<int>& column, const var<int>& row) {
      loaded.push_back(pinned(gather(squares, column, row)));
    });
    // An item past the edge has read the nearest element, which another one is about to update.
    if (std::ranges::any_of(space_.arrays, [](const array& each) { return each.is_read && each.is_written; }))
      group_barrier(group<3>{});
    auto next = loaded.begin();
    for_each_place([&](const var<int>& column, const var<int>& row) {
      const value& own = *next++;
      const position at = place(column, row);
      const position nearest = nearest_place(column, row);
      KJ_IF ((at[inner] == nearest[inner]) & (at[middle] == nearest[middle]))
        all_.store(at, {all_.evaluate(own)});
    });
  }

 private:
  [[nodiscard]] bool crosses(std::size_t n) const { return (plan_.crossing >> n & 1U) != 0; }

  /// Visits this item's places in the square. Neighbouring lanes differ in the first coordinate.
  template <class Visit>
  void for_each_place(Visit visit) const {
    for (int slow = 0; slow < plan_.side; slow += plan_.warps) {
      for (int fast = 0; fast < plan_.side; fast += warp_size) visit(own_lane() + fast, own_warp() + slow);
    }
  }

  [[nodiscard]] position place(const var<int>& column, const var<int>& row) const {
    const nd_item<3> it;
    return {(it.get_group(2) * plan_.side) - *early_columns_ + column,
            (it.get_group(1) * plan_.side) - *early_rows_ + row, it.get_group(0)};
  }

  [[nodiscard]] position nearest_place(const var<int>& column, const var<int>& row) const {
    const position at = place(column, row);
    return {clamp(at[inner], 0, *columns_ - 1), clamp(at[middle], 0, *rows_ - 1), at[outer]};
  }

  /// The extra element in each line keeps a warp's accesses in different banks, in both directions.
  [[nodiscard]] index slot(const var<int>& column, const var<int>& row) const {
    return (column * (plan_.side + 1)) + row;
  }

  void fill(const typed_memory& square, std::size_t n) const {
    std::vector<value> loaded;
    for_each_place([&](const var<int>& row, const var<int>& column) {
      loaded.push_back(all_.load(n, nearest_place(column, row)));
    });
    auto next = loaded.begin();
    for_each_place(
        [&](const var<int>& row, const var<int>& column) { square.store(slot(column, row), *next++); });
  }

  [[nodiscard]] value gather(const std::vector<typed_memory>& squares, const var<int>& column,
                             const var<int>& row) const {
    value loaded;
    auto square = squares.begin();
    for (std::size_t n = 0; n < space_.arrays.size(); ++n) {
      if (!elements::is_loaded(space_.arrays[n])) continue;
      loaded.append(crosses(n) ? square++->load(slot(column, row))
                               : all_.load(n, nearest_place(column, row)));
    }
    return loaded;
  }

  const iteration_space& space_;
  plan plan_;
  elements all_;
  number_argument columns_;
  number_argument rows_;
  number_argument early_columns_;
  number_argument early_rows_;
};

std::int64_t elements_into_line(const array& one) {
  return static_cast<std::int64_t>(one.address()) / one.element_bytes() % warp_size;
}

/// Returns false, having done nothing, if no array gains from squares.
bool assign_by_squares(queue& q, iteration_space& arrays, const formula& from) {
  const auto square_bytes = [](int side, std::int64_t element_bytes) {
    return side * (side + 1) * element_bytes;
  };
  transposition::plan how{0, warp_size, 8};
  std::size_t across = arrays.rank();
  std::int64_t crossing_bytes = 0;
  for (std::size_t n = 0; n < arrays.arrays.size(); ++n) {
    const std::size_t d = crossing_dimension(arrays, arrays.arrays[n], has_lane_items(q));
    const std::int64_t with_it = crossing_bytes + arrays.arrays[n].element_bytes();
    if (d == arrays.rank() || (how.crossing != 0 && d != across)) continue;
    if (square_bytes(warp_size, with_it) > tile_memory_bytes) continue;
    across = d;
    crossing_bytes = with_it;
    how.crossing |= std::uint64_t{1} << n;
  }
  if (how.crossing == 0) return false;

  arrays.parts[across] = middle;
  const std::int64_t columns = arrays.count(inner);
  const std::int64_t rows = arrays.count(middle);
  if (arrays.read_bytes() <= 8 && std::min(columns, rows) >= 4 * warp_size) how.side = 2 * warp_size;
  launcher call{q, "assign_transposed", from};
  call.allow_assertions();
  if (call.lane_items()) {
    transpose_in_registers(call, arrays, from, how.crossing);
    return true;
  }
  const transposition::skew early{elements_into_line(arrays.arrays.front()),
                                  elements_into_line(arrays.arrays[std::countr_zero(how.crossing)])};
  const transposition in_squares{call, arrays, from, how, early};
  call.launch_groups(3,
                     {divide_up(early.columns + columns, how.side), divide_up(early.rows + rows, how.side),
                      arrays.count(outer)},
                     how.warps, [&] { in_squares.trace(); });
  return true;
}

}  // namespace

assignment::assignment(detail::list<const operand> destinations, const formula& source)
    : to{destinations}, from{source}, shape{shape_of(*to.first)} {
  for (const operand& other : std::span{to.first + 1, to.size - 1}) {
    if (shape_of(other) == shape) continue;
    throw error{errc::invalid, "one assignment has destinations of shapes " + describe(shape) + " and " +
                                   describe(shape_of(other))};
  }
  if (const sizes given = shape_of(from); !broadcasts(given, shape)) {
    throw error{errc::invalid, "an expression of shape " + describe(given) +
                                   " does not broadcast to a destination of shape " + describe(shape)};
  }
}

void assign(queue& q, const assignment& job) {
  const auto& [to, from, shape] = job;
  if (product(shape) == 0) return;
  if (from.is_copy && copy_as_words(q, *to.first, *from.operands.first)) return;
  iteration_space arrays{shape, from, to};
  arrays.follow(arrays.arrays.front());
  arrays.merge();
  check_destinations(arrays);
  protect_sources(q, arrays);
  if (arrays.rank() > 1) {
    std::fill(arrays.parts.begin(), arrays.parts.end() - 1, outer);
    if (assign_by_squares(q, arrays, from)) return;
    if (!has_lane_items(q) && arrays.extents.back() < shortest_gpu_row)
      std::ranges::fill(arrays.parts, inner);
  }
  assign_directly(q, arrays, from);
}

}  // namespace kerjit::algorithms
