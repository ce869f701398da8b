// Emits the scalar code that starts a spell (see row_steps.hpp): its first item's values, and its length.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dsl/ir/builder.hpp"
#include "jit/cpu/row_steps.hpp"

namespace kerjit::jit::cpu {

/// The code runs ahead of the kernel's own branches, so it wraps around where the kernel's would overflow.
class spell {
 public:
  /// The spell starts at the item `start` of its row, and has at most `most_items`; both are i32. Each value
  /// that `wanted` marks gets a first value, and so does whatever bounds a spell.
  spell(ir::rewriter& out, std::span<const row_step> steps, std::vector<bool> wanted, ir::value start,
        ir::value most_items);

  /// What the original's `v` is for the first item.
  [[nodiscard]] ir::value first(ir::value v) const { return first_[v]; }
  /// By value: the same for the item that lies so many rows further on, which is an i64.
  std::vector<ir::value> rows_later(ir::value rows);
  /// Ends the spell before the original's `v`, an integer, wraps around.
  void stop_before_wrapping(ir::value v);
  /// An i32.
  ir::value length();

 private:
  [[nodiscard]] std::int64_t step_of(ir::value v) const { return steps_[v].step.value_or(0); }
  ir::value compute(ir::value v, std::span<const ir::value> known);
  void bound_by(ir::value v);
  void keep_order(ir::value a, ir::value b, bool or_equal);
  void stop_before_passing(ir::value lower, ir::value upper, std::int64_t step, bool or_equal);
  void require(ir::value condition);

  ir::rewriter& out_;
  const ir::function& f_;
  std::span<const row_step> steps_;
  std::vector<ir::value> first_;
  ir::value last_;  ///< A u64: how many items follow the first.
};

}  // namespace kerjit::jit::cpu
