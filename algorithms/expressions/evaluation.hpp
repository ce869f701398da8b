// Decides which parts of an expression share a kernel, and computes the others first.
#pragma once

#include <algorithm>
#include <list>
#include <vector>

#include "algorithms/arrays/algorithms.hpp"
#include "algorithms/expressions/rows.hpp"
#include "algorithms/machinery/temporary.hpp"

namespace kerjit::algorithms {

inline bool has_derived(const formula& from) {
  return std::ranges::any_of(from.operands,
                             [](const operand& each) { return each.kind == operand_kind::derived; });
}

/// For one call of an algorithm. It keeps each result that it has put in memory, so none is put there twice.
class evaluation {
 public:
  explicit evaluation(queue& q) : q_{q} {}

  /// With memory in place of each derived operand. It borrows from this.
  formula settled(const formula& from);
  void assign(const assignment& job);

 private:
  using derivation = detail::derivation;

  [[nodiscard]] const temporary* find(const derivation& made) const;
  void settle(const derivation& made);
  /// With memory in place of the results that are known.
  formula with_results(const formula& from);

  bool assign_with_rows(const assignment& job);
  /// Adds the reductions that share the rows of `shape` in this formula, inner ones first, and settles all
  /// other derived operands.
  void collect_rows(const formula& from, const sizes& shape, std::vector<const derivation*>& found);

  /// `job` has no other derived operands than these, which lie as its destinations do.
  void assign_with(const assignment& job, const derivation& made, const derivation* twin);
  operand in_memory(const formula& factor, const detail::element_type& type, std::size_t depth_axis);

  queue& q_;
  std::list<std::pair<const derivation*, temporary>> results_;
  std::list<temporary> factors_;
  std::list<std::vector<operand>> operands_;
};

}  // namespace kerjit::algorithms
