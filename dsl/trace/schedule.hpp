// Gives each expression its place among the statements.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "dsl/trace/graph.hpp"

namespace kerjit::trace {

/// An expression goes as late as it can in the block that made it: before its first user, or before the
/// first write that would change its value. One that only one arm of a choice needs goes inside that arm.
///
/// Nothing here depends on the order in which the host compiler evaluated operands, so g++ and clang++ agree.
/// Each list has operands before their users.
struct schedule {
  /// `named` is what `resolve_storage` returned.
  schedule(const graph& g, const std::vector<bool>& named);

  using arm = std::uint32_t;
  static arm arm_of(node_id choice, bool second) { return (2 * choice) + (second ? 1 : 0); }

  std::vector<std::vector<node_id>> before_statement;
  std::unordered_map<arm, std::vector<node_id>> inside_arm;
};

}  // namespace kerjit::trace
