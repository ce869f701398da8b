// Which statements share a loop, and which tiles therefore need memory.
#pragma once

#include <bit>
#include <map>
#include <optional>
#include <vector>

#include "jit/passes/tiles/cpu/buffer.hpp"

namespace kerjit::jit::tiles::cpu {

/// Statements of one shape that run element by element, in one loop.
struct fused_loop {
  std::vector<statement> statements;
};

class plan {
 public:
  plan(const ir::function& f, const shapes& found, const thread_layout& order, vector_unit unit);

  /// The loop that is due once this instruction has been passed, or null.
  [[nodiscard]] const fused_loop* loop_ending_at(ir::value v) const;
  [[nodiscard]] bool is_in_loop(ir::value v) const { return loop_of_[v] != none; }
  /// Of a value or a variable that is needed outside its loop; else null.
  [[nodiscard]] const buffer* buffer_of(ir::value v) const;
  /// Whether a value has the buffer of the variable that it is read from or written to, so that the `read` or
  /// the `write` has nothing to do.
  [[nodiscard]] bool is_in_place(ir::value access) const { return in_place_[access]; }
  /// For a reduction's partial results, and for the arrays of elements that outlast their loop.
  [[nodiscard]] const buffer* scratch_of(ir::value v) const;
  [[nodiscard]] std::int64_t memory_bytes() const { return memory_bytes_; }

  /// Whether it has loops of its own.
  [[nodiscard]] bool works_on_whole_tiles(ir::value v) const;

 private:
  static constexpr std::uint32_t none = ~0U;

  void form_loops();
  void find_homes();
  void place_buffers(const thread_layout& order, vector_unit unit);
  [[nodiscard]] bool is_written_between(ir::value variable, ir::value first, ir::value last) const;
  [[nodiscard]] bool may_sum_in_place(ir::value product, ir::value write) const;

  const ir::function& f_;
  const shapes& found_;
  std::vector<fused_loop> loops_;
  std::vector<std::uint32_t> loop_of_;
  std::vector<ir::value> home_;  ///< The value or variable whose buffer each one uses, or `no_value`.
  std::vector<bool> in_place_;
  std::map<ir::value, buffer> buffers_;
  std::map<ir::value, buffer> scratch_;
  std::int64_t memory_bytes_ = 0;
};

/// How many partial results a reduction has for each of its own, and how far apart the elements of each lie.
struct partial_sums {
  partial_sums(const ir::function& f, ir::value reduction, const thread_layout& order, vector_unit unit);

  bool is_contiguous;  ///< Whether the elements of each result are neighbours in memory.
  int period;

  /// A power of two.
  [[nodiscard]] int count() const { return static_cast<int>(std::bit_ceil(static_cast<unsigned>(period))); }
};

}  // namespace kerjit::jit::tiles::cpu
