// Between which items a value can differ, and where items may take different paths.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

/// Between which items something can differ. All false if it is the same in the whole launch.
struct spread {
  bool group = false;
  bool sub_group = false;  ///< Between the sub-groups of one work-group.
  bool lane = false;       ///< Within a sub-group.
  bool data = false;       ///< It comes from a variable or from memory that differs between items.

  [[nodiscard]] bool varies_in_group() const { return sub_group || lane; }
  [[nodiscard]] bool varies() const { return group || varies_in_group(); }

  friend spread operator|(const spread& a, const spread& b) {
    return {a.group || b.group, a.sub_group || b.sub_group, a.lane || b.lane, a.data || b.data};
  }
  friend bool operator==(const spread&, const spread&) = default;
};

/// What its row says of the result, whatever its operands are.
spread own_spread(ir::opcode op);

/// The items that must all come to a barrier, a shuffle or a vote, as far as one work-group goes:
/// `sub_group` or `work_group`. Empty for any other instruction.
std::optional<memory_scope> attended_by(const ir::instruction& in);

/// Starts from each operation's `ir::variation`, and follows operands, variables and branches. A return parts
/// no items, as nothing waits for its item.
class uniformity {
 public:
  /// The values that `differing` marks count as different in every item, and the regions as parting them all.
  explicit uniformity(const ir::function& f, const std::vector<bool>& differing = {});

  /// Among the items that come to it. For a region: which of those that enter it may part in it.
  [[nodiscard]] spread of_value(ir::value v) const { return spreads_[v]; }
  /// Whether, and how often, items come to `v`.
  [[nodiscard]] spread of_path(ir::value v) const { return of_path_since(0, v); }
  /// Whether some of the items that must come to `v` may not.
  [[nodiscard]] bool may_be_missed(ir::value v) const;

 private:
  /// Where the contents of the innermost regions start that part groups, sub-groups and lanes; 0 for none.
  using partings = std::array<ir::value, 3>;

  [[nodiscard]] partings partings_around(ir::value v) const;
  [[nodiscard]] spread of_path_since(ir::value start, ir::value v) const;
  [[nodiscard]] spread of_result(ir::value v) const;
  bool raise(ir::value v, spread by);
  void enter(ir::value region);

  const ir::function& f_;
  ir::region_map regions_;
  std::vector<spread> spreads_;
  std::vector<partings> inside_;  ///< By region.
};

}  // namespace kerjit::jit
