#include "jit/passes/tiles/shapes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "dsl/ir/limits.hpp"
#include "jit/passes/portable/passes.hpp"
#include "jit/passes/tiles/dependence.hpp"

namespace kerjit::jit::tiles {
namespace {

using ir::opcode;
using ir::value;

[[noreturn]] void refuse_at(const ir::function& f, value v, std::string_view problem) {
  passes::refuse(f, errc::invalid, fmt::format("at {}, {}", f.where(v), problem));
}

int extent_in(const ir::function& f, value v, std::size_t n) {
  const std::optional<std::int64_t> known = f.integer(f.operand(v, n));
  if (!known)
    refuse_at(f, v, "a tile's extent is not known when the kernel is compiled; pass it as a constant<int>");
  if (*known < 1 || *known > ir::limits::tile_extent || (*known != 1 && *known % 8 != 0)) {
    refuse_at(f, v,
              fmt::format("a tile has an extent of {}, but each must be 1 or a multiple of 8 up to {}",
                          *known, ir::limits::tile_extent));
  }
  return static_cast<int>(*known);
}

shape broadcast(const ir::function& f, value v, shape a, shape b) {
  const auto fit = [](int x, int y) { return x == y || x == 1 || y == 1; };
  if (!fit(a.rows, b.rows) || !fit(a.columns, b.columns))
    refuse_at(f, v, fmt::format("tiles of {} and {} do not broadcast to one shape", a.text(), b.text()));
  return {std::max(a.rows, b.rows), std::max(a.columns, b.columns)};
}

shape shape_of_tile_operation(const ir::function& f, value v, const std::vector<shape>& of) {
  const opcode op = f[v].op;
  if (op == opcode::tile_ids)
    return f[v].immediate == 0 ? shape{1, extent_in(f, v, 0)} : shape{extent_in(f, v, 0), 1};
  if (op == opcode::tile_transpose) return of[f.operand(v, 0)].flipped();
  if (op == opcode::tile_product) return {shape_in(f, v, 3).rows, shape_in(f, v, 5).columns};
  if (op == opcode::reduce_rows) return {shape_in(f, v, 1).rows, 1};
  if (op == opcode::reduce_columns) return {1, shape_in(f, v, 1).columns};
  return shape_in(f, v, op == opcode::tile_part ? 3 : op == opcode::tile_store ? 2 : 1);
}

bool names_rows(const ir::function& f, value v, std::size_t n) {
  return (f[v].op == opcode::tile_load || f[v].op == opcode::tile_store) && f[v].immediate == 1 &&
         n + 6 == f[v].operand_count;
}

/// The shape that operand `n` of a tile operation must broadcast to.
shape shape_for_operand(const ir::function& f, value v, std::size_t n, const std::vector<shape>& of) {
  const opcode op = f[v].op;
  if (op == opcode::tile_product) return n < 2 ? shape_in(f, v, 3 + (2 * n)) : n == 2 ? of[v] : shape{};
  if (names_rows(f, v, n)) return {of[v].rows, 1};
  if (op == opcode::tile_load || op == opcode::tile_store)
    return op == opcode::tile_store && n == 1 ? of[v] : shape{};
  if (n != 0 || op == opcode::tile_ids) return {};
  return op == opcode::tile_transpose ? of[v].flipped() : shape_in(f, v, 1);
}

void check_tile_operation(const ir::function& f, value v, const std::vector<shape>& of) {
  if (f[v].op == opcode::tile_product && shape_in(f, v, 3).columns != shape_in(f, v, 5).rows) {
    refuse_at(
        f, v,
        fmt::format("mma cannot multiply {} by {}: the first needs as many columns as the second has rows",
                    shape_in(f, v, 3).text(), shape_in(f, v, 5).text()));
  }
  if (f[v].op == opcode::tile_of && f[v].operand_count == 5 && shape_in(f, v, 3) != of[v]) {
    constexpr std::array rules{"a tile keeps its extents when it is assigned",
                               "joined tiles must agree on the other axis",
                               "an array of one dimension holds only a row or a column"};
    refuse_at(f, v,
              fmt::format("a tile of {} is given where one of {} is needed: {}", shape_in(f, v, 3).text(),
                          of[v].text(), rules.at(f[v].immediate % rules.size())));
  }
  for (std::size_t n = 0; n < f[v].operand_count; ++n) {
    const shape given = of[f.operand(v, n)];
    const shape wanted = shape_for_operand(f, v, n, of);
    if ((given.rows == 1 || given.rows == wanted.rows) &&
        (given.columns == 1 || given.columns == wanted.columns))
      continue;
    if (f[v].op == opcode::tile_product)
      refuse_at(f, v,
                fmt::format("mma cannot add a product of {} to a sum of {}", wanted.text(), given.text()));
    if (names_rows(f, v, n)) {
      refuse_at(f, v,
                fmt::format("the rows of a tile of {} are named by a column of {}, not by a tile of {}{}",
                            of[v].text(), wanted.text(), given.text(),
                            given == wanted.flipped() ? "; use transposed" : ""));
    }
    refuse_at(f, v,
              wanted.is_scalar()
                  ? fmt::format("a tile of {} is given where one number is needed", given.text())
                  : fmt::format("a tile of {} does not fit one of {}", given.text(), wanted.text()));
  }
}

}  // namespace

std::string shape::text() const { return fmt::format("{} x {}", rows, columns); }

shape shape_in(const ir::function& f, value v, std::size_t first) {
  return {extent_in(f, v, first), extent_in(f, v, first + 1)};
}

shapes::shapes(const ir::function& f) : index_(f.size()), last_use_(f.size()) {
  dependence<shape> found{f, [&](shape a, shape b, value v) { return broadcast(f, v, a, b); },
                          [&](value v, const std::vector<shape>& known, const auto& joined) {
                            return ir::is_tile_operation(f[v].op) ? shape_of_tile_operation(f, v, known)
                                                                  : joined();
                          }};
  of_ = std::move(found.of);
  const ir::region_map regions{f};
  for (const value v : f.values()) {
    const value unit = found.unit[v];
    if (unit == ir::no_value || unit == v) statements_.push_back({v, unit == v ? regions.end[v] : v, of_[v]});
    index_[v] = static_cast<std::uint32_t>(statements_.size() - 1);
    if (ir::is_tile_operation(f[v].op)) {
      if (unit != ir::no_value) {
        refuse_at(
            f, v,
            "a whole tile is used in code that runs for each element. A function of elements cannot take "
            "or make tiles, end the kernel, or change a var that it captures");
      }
      check_tile_operation(f, v, of_);
    }
    last_use_[v] = statements_.back().last;
    for (const value operand : f.operands(v)) {
      value end = statements_.back().last;
      for (value loop = regions.loop_around[v]; loop != ir::no_value && loop > operand;
           loop = regions.loop_around[loop])
        end = std::max(end, regions.end[loop]);
      last_use_[operand] = std::max(last_use_[operand], end);
    }
  }
}

part_of_tile::part_of_tile(const ir::function& f, value v)
    : whole{f.operand(v, 0)},
      whole_shape{shape_in(f, v, 1)},
      own_shape{shape_in(f, v, 3)},
      first_row{f.operand(v, 5)},
      first_column{f.operand(v, 6)},
      repeats{static_cast<int>(f.integer(f.operand(v, 7)).value_or(0))} {
  if (repeats < 1) refuse_at(f, v, "a column is repeated a number of times that is not a positive constant");
}

}  // namespace kerjit::jit::tiles
