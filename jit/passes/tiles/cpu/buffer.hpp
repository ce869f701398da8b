// A tile in work-group memory, and the loops of vectors that pass over one.
#pragma once

#include <cstdint>

#include "jit/passes/tiles/cpu/passes.hpp"
#include "jit/passes/tiles/writer.hpp"

namespace kerjit::jit::tiles::cpu {

inline constexpr int line_bytes = 64;

/// A single row or column is contiguous.
struct buffer {
  buffer(tiles::shape extents, ir::type held) : shape{extents}, element{held}, pitch{extents.columns} {
    // Rows a power of two apart would share a few sets of the cache.
    const auto size = static_cast<int>(ir::size_of(held));
    if (shape.rows > 1 && pitch * size % (8 * line_bytes) == 0) pitch += line_bytes / size;
  }

  [[nodiscard]] std::int64_t size_bytes() const {
    return std::int64_t{shape.rows} * pitch * ir::size_of(element);
  }

  /// Each two neighbours in a row of 16-bit elements, as a word.
  [[nodiscard]] buffer in_pairs() const {
    buffer words = *this;
    words.shape.columns /= 2;
    words.element = ir::type::u32;
    words.pitch /= 2;
    return words;
  }

  tiles::shape shape;
  ir::type element;
  int pitch;
  std::int64_t offset = 0;
};

class vector_writer : public writer {
 public:
  vector_writer(const ir::function& f, vector_unit width, std::int64_t memory_bytes)
      : writer{f},
        unit{width},
        lane{query(ir::opcode::lane, ir::type::i32)},
        memory{of(emit(ir::opcode::local_memory, ir::type::pointer, {number(ir::type::i64, memory_bytes)},
                       ir::encode(ir::allocation{64, 1})))} {}

  [[nodiscard]] val start_of(const buffer& tile) const { return memory.at(tile.offset); }

  /// An extent of 1 ignores its index.
  [[nodiscard]] static val address(val start, const buffer& tile, val row, val column) {
    const std::uint64_t size = ir::size_of(tile.element);
    if (tile.shape.rows > 1) start = start.at(row, size * tile.pitch);
    return tile.shape.columns > 1 ? start.at(column, size) : start;
  }
  [[nodiscard]] val address(const buffer& tile, val row, val column) const {
    return address(start_of(tile), tile, row, column);
  }
  val fetch(const buffer& tile, val row, val column) {
    return load(tile.element, address(tile, row, column));
  }

  /// The address is the same in all lanes, and need not be valid.
  void prefetch(val at) { emit(ir::opcode::prefetch, ir::type::none, {at.bits_as(ir::type::u64).id}); }

  /// `body(n)` for each n below `count`, a vector at a time.
  template <class Body>
  void for_vectors(int count, Body body) {
    repeat(count, unit.lanes, [&](val first) {
      const val n = first + lane;
      when(count % unit.lanes == 0 ? truth(true) : n < count, [&] { body(n); });
    });
  }

  /// `body(row, column)` for each element.
  template <class Body>
  void for_elements(shape all, Body body) {
    if (all.columns == 1) return for_vectors(all.rows, [&](val row) { body(row, integer(0)); });
    repeat(all.rows, 1, [&](val row) { for_vectors(all.columns, [&](val column) { body(row, column); }); });
  }

  const vector_unit unit;
  const val lane;
  const val memory;
};

}  // namespace kerjit::jit::tiles::cpu
