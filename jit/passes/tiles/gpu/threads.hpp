// Writes the code of one of the threads that hold a kernel's tiles.
#pragma once

#include <initializer_list>
#include <set>
#include <span>
#include <vector>

#include "jit/passes/tiles/gpu/plan.hpp"
#include "jit/passes/tiles/writer.hpp"

namespace kerjit::jit::tiles::gpu {

/// A thread's elements of a tile, row slot by row slot.
struct fragment {
  int row_slots = 1;
  int column_slots = 1;
  std::vector<val> elements;

  /// An axis with one slot broadcasts.
  [[nodiscard]] val at(int i, int j) const {
    return elements[(row_slots == 1 ? 0 : i * column_slots) + (column_slots == 1 ? 0 : j)];
  }
};

/// A row or a column, as `start + offset`. Keeping the constant apart lets neighbours share one address.
struct coordinate {
  val start;
  int offset = 0;
  int last_start = 1 << 20;  ///< The most that `start` can be; it is not negative.

  [[nodiscard]] val whole() const { return start + offset; }
  [[nodiscard]] coordinate plus(int more) const { return {start, offset + more, last_start}; }
  [[nodiscard]] bool is_surely_below(int extent) const { return last_start + offset < extent; }
  [[nodiscard]] val is_below(int extent) const;
  /// Itself wherever it is at most `last`.
  [[nodiscard]] coordinate up_to(int last) const;
};

/// A shared tile at its place.
struct placed_tile : shared_tile {
  val offset;  ///< In work-group memory.
};

class thread_writer : public writer {
 public:
  thread_writer(const survey& surveyed, const plan& planned);

  /// Returns the outputs, whose first values or types `outputs` gives.
  std::vector<val> intrinsic(ir::intrinsic what, std::span<const val> outputs, std::span<const val> inputs);
  void intrinsic(ir::intrinsic_kind kind, std::initializer_list<val> inputs = {}, int detail = 0);

  [[nodiscard]] coordinate row(shape of, int slot) { return along(first_row_, layout.rows, of.rows, slot); }
  [[nodiscard]] coordinate column(shape of, int slot) {
    return along(first_column_, layout.columns, of.columns, slot);
  }
  /// Whether the slot holds an element, and whether no other thread with a lower number holds it too.
  val holds(shape of, int i, int j);
  val owns(shape of, int i, int j);

  /// `element(i, j)` for each slot.
  template <class Element>
  fragment make(shape of, const Element& element) {
    fragment made{layout.rows.slots(of.rows), layout.columns.slots(of.columns), {}};
    for (int i = 0; i < made.row_slots; ++i) {
      for (int j = 0; j < made.column_slots; ++j) made.elements.push_back(element(i, j));
    }
    return made;
  }

  /// How many neighbours in a row a thread can move at once.
  [[nodiscard]] int run_of(shape of, ir::type element) const;
  /// `visit(i, j)` for the first slot of each run of `count`.
  template <class Visit>
  void for_runs(shape of, int count, Visit visit) {
    for (int i = 0; i < layout.rows.slots(of.rows); ++i) {
      for (int j = 0; j < layout.columns.slots(of.columns); j += count) visit(i, j);
    }
  }

  /// From the start of work-group memory, for an element as it is stored.
  [[nodiscard]] coordinate offset_in(const placed_tile& tile, coordinate i, coordinate j);
  [[nodiscard]] val pointer_to(coordinate offset) const {
    return memory.at(offset.start, 1).at(offset.offset);
  }
  /// As an intrinsic takes it.
  [[nodiscard]] val address_of(coordinate offset) const {
    return memory_address_ + offset.start.as(ir::type::u32) + offset.offset;
  }
  [[nodiscard]] val address_of(std::int64_t offset) const { return memory_address_ + offset; }

  /// A barrier of the threads that hold tiles. Everything that they wrote to work-group memory is then there.
  void meet();
  /// These three meet only where it is needed. The last is for any marker of control flow.
  void before_sharing();
  void before_reading_shared();
  void before_jump();
  void note_readers() { may_have_readers_ = true; }
  void note_async_copy() { has_async_copies_ = true; }

  const survey& kernel;
  const plan& chosen;
  const thread_layout& layout;
  const tile_hardware& hardware;
  const val thread;
  const val lane;
  const val warp;
  const val memory;
  /// The shared tiles that threads load from, which the copy engine must not overtake.
  std::set<ir::value> read_by_threads;

 private:
  coordinate along(val first, const axis_layout& axis, int extent, int slot);

  val memory_address_;
  val first_row_;
  val first_column_;
  bool has_unpublished_writes_ = false;
  bool has_async_copies_ = false;
  bool may_have_readers_ = false;
};

}  // namespace kerjit::jit::tiles::gpu
