// Which values of a tile kernel are tiles.
//
// In the IR a tile looks like one of its elements. A few operations make tiles, and any other applies to each
// element of the shape that its operands broadcast to. A branch or a loop whose test is a tile runs for each
// element by itself, and holds no operation on whole tiles.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit::tiles {

struct shape {
  int rows = 1;
  int columns = 1;

  [[nodiscard]] std::int64_t size() const { return std::int64_t{rows} * columns; }
  [[nodiscard]] bool is_scalar() const { return size() == 1; }
  [[nodiscard]] shape flipped() const { return {columns, rows}; }
  [[nodiscard]] std::string text() const;

  friend bool operator==(const shape&, const shape&) = default;
};

/// The extents in operands `first` and `first + 1`. Throws errc::invalid unless a tile can have them.
shape shape_in(const ir::function& f, ir::value v, std::size_t first);

/// An instruction outside any region of elements, or one such region: what runs for each element as a whole.
struct statement {
  ir::value first;
  ir::value last;
  tiles::shape shape;

  [[nodiscard]] auto values() const { return std::views::iota(first, last + 1); }
};

/// Of a function without `return_`, whose constants have been folded. Throws errc::invalid for shapes that do
/// not fit each other.
class shapes {
 public:
  explicit shapes(const ir::function& f);

  /// Of a value or a variable; for an instruction without a result, how often it runs.
  [[nodiscard]] shape of(ir::value v) const { return of_[v]; }
  [[nodiscard]] const std::vector<statement>& statements() const { return statements_; }
  [[nodiscard]] const statement& statement_of(ir::value v) const { return statements_[index_[v]]; }
  /// The end of the last statement or loop that needs the value; its own end if none does.
  [[nodiscard]] ir::value last_use(ir::value v) const { return last_use_[v]; }

 private:
  std::vector<shape> of_;
  std::vector<statement> statements_;
  std::vector<std::uint32_t> index_;
  std::vector<ir::value> last_use_;
};

/// The operands of a `tile_part`.
struct part_of_tile {
  part_of_tile(const ir::function& f, ir::value v);

  ir::value whole;
  shape whole_shape;
  shape own_shape;
  ir::value first_row;
  ir::value first_column;
  int repeats;
};

}  // namespace kerjit::jit::tiles
