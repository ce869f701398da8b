#include "jit/analysis/rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>
#include <vector>

namespace kerjit::jit {
namespace {

using ir::opcode;
using ir::value;

std::optional<std::string> contradicting_sizes(const ir::declared_properties& declared) {
  std::uint64_t items = 1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint32_t most = declared.max_work_group_size.at(axis);
    if (most != 0 && declared.work_group_size.at(axis) > most)
      return "its work_group_size exceeds its max_work_group_size";
    items = std::min<std::uint64_t>(items * declared.work_group_size.at(axis), ~0U);
  }
  if (declared.max_linear_work_group_size != 0 && items > declared.max_linear_work_group_size) {
    return "its work_group_size exceeds its max_linear_work_group_size";
  }
  return std::nullopt;
}

std::optional<std::string> groups_in_range_kernel(const ir::function& f) {
  if (f.metadata.index == ir::index_kind::nd_range) return std::nullopt;
  for (const value v : f.values()) {
    if (ir::describe(f[v].op).has(ir::flag::of_sub_group | ir::flag::of_group | ir::flag::of_cluster) &&
        !ir::is_tile_operation(f[v].op)) {
      return fmt::format("at {} it uses a group, which only a kernel over an nd_item has", f.where(v));
    }
  }
  return std::nullopt;
}

std::optional<std::string> misplaced_tiles(const ir::function& f) {
  const bool has_tiles = f.metadata.index == ir::index_kind::tiles;
  const ir::declared_properties& declared = f.metadata.declared;
  if (has_tiles && (ir::declared_items(declared) != 0 || declared.sub_group_size != 0))
    return "it declares the size of a group, but the compiler chooses a tile kernel's threads";
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    if (op == opcode::intrinsic || (ir::is_tile_operation(op) && !has_tiles))
      return fmt::format("at {} it uses a tile, which only a kernel over a tile_item has", f.where(v));
    const std::string_view stranger =
        op == opcode::local_memory || op == opcode::dynamic_memory || op == opcode::shared_address
            ? "work-group memory"
        : op == opcode::combine || op == opcode::partial_index ? "a reducer"
        : op == opcode::inline_ptx                             ? "inline PTX that is not pure"
                                                               : "";
    if (has_tiles && !stranger.empty())
      return fmt::format("at {} it uses {}, which a tile kernel cannot", f.where(v), stranger);
  }
  return std::nullopt;
}

std::optional<std::string> return_before_root_barrier(const ir::function& f) {
  const ir::region_map regions{f};
  value first_return = ir::no_value;
  value reaches_back_to = ir::no_value;
  for (const value v : f.values()) {
    if (f[v].op != opcode::return_) continue;
    first_return = v;
    reaches_back_to = std::min(regions.outermost_loop[v], v);
    break;
  }
  for (value v = reaches_back_to; v < f.size(); ++v) {
    if (ir::is_barrier(f[v], memory_scope::device)) {
      return fmt::format("the root group's barrier at {} needs every item, but one may $return at {} first",
                         f.where(v), f.where(first_return));
    }
  }
  return std::nullopt;
}

std::optional<std::string> path_without_wait(const ir::function& f) {
  if (!f.metadata.uses.placed_wait) return std::nullopt;
  struct region {
    value opener;
    bool on_entry;
    bool on_other_paths;  ///< To the region's end: the leaves, or the other arm.
  };
  std::vector<region> open;
  bool waited = false;  // On every path to here; so true where no path leads.
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    if (op == opcode::return_ && !waited)
      return fmt::format("the $return at {} can come before wait_for_predecessor()", f.where(v));
    if (op == opcode::leave)
      std::ranges::find(open, f.operand(v, 0), &region::opener)->on_other_paths &= waited;
    if (op == opcode::wait_for_predecessor || ir::is_exit(op)) waited = true;
    if (ir::opens_region(op)) open.push_back({v, waited, op != opcode::if_ || waited});
    if (op == opcode::else_) open.back().on_other_paths = std::exchange(waited, open.back().on_entry);
    if (op == opcode::end) {
      waited = open.back().on_other_paths && (waited || f[open.back().opener].op == opcode::loop);
      open.pop_back();
    }
  }
  if (!waited) return "some path through it skips wait_for_predecessor(); call it outside any branch or loop";
  return std::nullopt;
}

/// Where in a function memory, and each variable, is written.
class writes {
 public:
  explicit writes(const ir::function& f) : f_{f}, regions_{f} {
    for (const value v : f.values()) {
      if (f[v].op == opcode::write) places_[f.operand(v, 0)].push_back(v);
      if (ir::describe(f[v].op).effect == ir::effect::write) places_[memory].push_back(v);
    }
  }

  /// For a load or a variable's read: a position just inside the innermost loop that may change what it
  /// gives, or 0.
  [[nodiscard]] value last_change_of(value v) {
    const std::vector<value>& places = places_[f_[v].op == opcode::read ? f_.operand(v, 0) : memory];
    for (value loop = regions_.loop_around[v]; loop != ir::no_value; loop = regions_.loop_around[loop]) {
      const auto next = std::ranges::upper_bound(places, loop);
      if (next != places.end() && *next < regions_.end[loop]) return loop + 1;
    }
    return 0;
  }

 private:
  static constexpr value memory = ir::no_value;

  const ir::function& f_;
  ir::region_map regions_;
  std::unordered_map<value, std::vector<value>> places_;
};

/// A loop whose exits all test what cannot change inside it ends at once or never. The usual causes are a
/// counter that is a host variable, and a flag that is polled with a plain load. With `only_polls`, each of
/// those tests must depend on a load.
std::optional<std::string> stuck_loop(const ir::function& f, bool only_polls) {
  struct inputs {
    value last_change = 0;  ///< The latest instruction with an effect that it depends on.
    bool loads = false;

    void add(const inputs& other) {
      *this = {std::max(last_change, other.last_change), loads || other.loads};
    }
  };
  struct region {
    value opener;
    inputs test;  ///< What decides whether it is entered.
    bool can_end = false;
    bool has_exit = false;
  };
  if (!ir::contains(f, opcode::loop)) return std::nullopt;
  writes written{f};
  std::vector<inputs> of(f.size());
  std::vector<region> open;
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    if (op == opcode::load || op == opcode::read) {
      of[v] = {written.last_change_of(v), op == opcode::load};
    } else if (ir::describe(op).effect != ir::effect::none && op != opcode::if_) {
      of[v].last_change = v;
    }
    for (const value operand : f.operands(v)) of[v].add(of[operand]);
    if (ir::opens_region(op)) open.push_back({v, of[v]});
    if (ir::is_exit(op)) {
      inputs decided_by;
      for (region& around : std::views::reverse(open)) {
        around.can_end |= decided_by.last_change > around.opener || (only_polls && !decided_by.loads);
        around.has_exit = true;
        if (op == opcode::leave && around.opener == f.operand(v, 0)) break;
        decided_by.add(around.test);
      }
    }
    if (op != opcode::end) continue;
    if (f[open.back().opener].op == opcode::loop && !open.back().can_end &&
        (open.back().has_exit || !only_polls)) {
      return fmt::format(
          "nothing in the loop at {} can end it; a counter must be a var, not a plain int, and what others "
          "write must be read through an atomic_ref",
          f.where(open.back().opener));
    }
    open.pop_back();
  }
  return std::nullopt;
}

std::optional<std::string> loop_without_progress(const ir::function& f) { return stuck_loop(f, false); }

}  // namespace

std::optional<std::string> find_plain_poll(const ir::function& f) { return stuck_loop(f, true); }

std::optional<std::string> find_shared_by_elements(const ir::function& f) {
  if (f.metadata.index != ir::index_kind::tiles) return std::nullopt;
  const origins pointers{f};
  const ir::region_map regions{f};
  std::vector<bool> is_tile(f.size());
  value function = ir::no_value;
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    if (function != ir::no_value && v > regions.end[function]) function = ir::no_value;
    if (function == ir::no_value) {
      if (op == opcode::if_ && f[f.operand(v, 0)].op == opcode::tile_of) function = v;
      if (op == opcode::write && f[f.operand(v, 1)].op == opcode::tile_of) is_tile[f.operand(v, 0)] = true;
      continue;
    }
    const bool writes_array =
        ir::writes_memory(op) && pointers.of[f.operand(v, 0)].space == memory_space::item;
    const value changed = op == opcode::write ? f.operand(v, 0)
                          : writes_array      ? pointers.of[f.operand(v, 0)].root
                                              : ir::no_value;
    if (changed < function && !is_tile[changed]) {
      return fmt::format(
          "at {}, a function of a tile's elements changes something that it captures, which all elements "
          "would share. "
          "Declare it inside the function, or use reduce",
          f.where(v));
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_broken_rule(const ir::function& f) {
  for (const auto check : {misplaced_tiles, groups_in_range_kernel, return_before_root_barrier,
                           path_without_wait, loop_without_progress}) {
    if (auto broken = check(f)) return broken;
  }
  return contradicting_sizes(f.metadata.declared);
}

}  // namespace kerjit::jit
