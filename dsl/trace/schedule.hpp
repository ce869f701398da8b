// Gives each expression its place among the statements.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "dsl/trace/mobility.hpp"

namespace kerjit::trace {

/// An expression goes as late as it can in the block that made it: before its first user, or before the
/// first write that would change its value. One that only one arm of a choice needs goes inside that arm.
/// If that is a load which cannot wait for the choice, as a helper stores or loops in between, it stays
/// where it is and the choice's test comes forward to guard it. If the test comes out of the loop, the load
/// waits for it.
///
/// Nothing here depends on the order in which the host compiler evaluated operands, so g++ and clang++ agree.
/// Each list has operands before their users.
struct schedule {
  /// `named` is what `resolve_storage` returned.
  schedule(const graph& g, const std::vector<bool>& named);

  using arm = std::uint32_t;
  static arm arm_of(node_id choice, bool second) { return (2 * choice) + (second ? 1 : 0); }

  static constexpr arm no_arm = ~arm{0};

  /// Whether the node is computed before the arm's choice, and whichever arm that takes.
  [[nodiscard]] bool runs_ahead_of(node_id n, arm a) const;

  std::vector<std::vector<node_id>> before_statement;
  std::unordered_map<arm, std::vector<node_id>> inside_arm;
  /// For some nodes in `before_statement`: they are computed only if these arms, innermost first, will be
  /// taken.
  std::unordered_map<node_id, std::vector<arm>> guards;

 private:
  std::vector<gap> at_;
  std::vector<arm> inside_;
};

}  // namespace kerjit::trace
