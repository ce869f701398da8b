#include <algorithm>
#include <unordered_set>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/describe.hpp"
#include "jit/analysis/uniformity.hpp"
#include "jit/passes/gpu/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

/// Of registers, for each item.
constexpr std::uint32_t max_hoisted_bytes = 256;

class hoister {
 public:
  explicit hoister(const ir::function& f)
      : f_{f}, pointers_{f}, spreads_{f}, out_{f}, is_movable_(f.size()), is_early_(f.size()) {}

  ir::function run() && {
    value begin = 0;
    for (value v = 0; v <= f_.size(); ++v) {
      const ir::effect effect = v < f_.size() ? ir::describe(f_[v].op).effect : ir::effect::control;
      if (effect != ir::effect::control && effect != ir::effect::write) continue;
      reorder(begin, v);
      if (v < f_.size()) out_.copy(v);
      begin = v + 1;
    }
    return std::move(out_.result);
  }

 private:
  /// Nothing in the stretch writes memory or branches.
  void reorder(value begin, value end) {
    bool follows_shared_load = false;
    bool gains = false;
    bool is_open = true;
    std::uint32_t bytes = 0;
    std::unordered_set<value> addresses;
    for (value v = begin; v < end; ++v) {
      const bool has_operands_ready =
          std::ranges::all_of(f_.operands(v), [&](value x) { return x < begin || is_movable_[x]; });
      is_movable_[v] = has_operands_ready && ir::describe(f_[v].op).effect == ir::effect::none;
      const global_access access = global_access_of(f_, pointers_, v);
      if (access.parameter < 0) continue;
      const bool is_own =
          spreads_.of_value(f_.operand(v, 0)).group && !f_.metadata.parameters[access.parameter].written;
      // A second load of an address takes no register.
      if (is_own && addresses.insert(f_.operand(v, 0)).second) bytes += ir::size_of(f_[v].type);
      // These loads keep their order, as a later one may be what has to wait.
      is_open &= !is_own || (has_operands_ready && bytes <= max_hoisted_bytes);
      is_early_[v] = is_own && is_open;
      gains |= is_early_[v] && follows_shared_load;
      follows_shared_load |= !is_own;
    }
    for (value v = end; v-- > begin;) {
      is_early_[v] = is_early_[v] && gains;
      for (const value operand : f_.operands(v)) is_early_[operand] = is_early_[operand] || is_early_[v];
    }
    for (const bool early : {true, false}) {
      for (value v = begin; v < end; ++v) {
        if (is_early_[v] == early) out_.copy(v);
      }
    }
  }

  const ir::function& f_;
  origins pointers_;
  uniformity spreads_;
  ir::rewriter out_;
  std::vector<bool> is_movable_;
  std::vector<bool> is_early_;
};

}  // namespace

ir::function hoist_independent_loads(const ir::function& f) { return hoister{f}.run(); }

}  // namespace kerjit::jit::passes
