// Follows a fact about values through operands, variables, private memory and control flow.
#pragma once

#include <vector>

#include "dsl/ir/function.hpp"
#include "jit/analysis/origins.hpp"

namespace kerjit::jit::tiles {

/// `Fact{}` is "nothing". A region has the fact if its test does, or that of a `leave` from it; it then has
/// the facts of all that it holds, and gives them to whatever it writes.
template <class Fact>
class dependence {
 public:
  /// `join(a, b, v)` gives the least fact that covers two at instruction `v`. `own(v, of, joined)` gives an
  /// instruction's, where `joined()` is that of its operands.
  template <class Join, class Own>
  dependence(const ir::function& f, Join join, Own own) : of(f.size()), unit(f.size()) {
    const origins pointers{f};
    const ir::region_map regions{f};
    for (bool has_changed = true; has_changed;) {
      has_changed = false;
      ir::value around = ir::no_value;
      for (const ir::value v : f.values()) {
        const auto raise = [&](ir::value what, const Fact& more) {
          const Fact wider = join(of[what], more, v);
          has_changed |= wider != of[what];
          of[what] = wider;
        };
        const auto joined = [&] {
          Fact all{};
          for (const ir::value operand : f.operands(v)) all = join(all, of[operand], v);
          return all;
        };
        if (f[v].op != ir::opcode::leave) raise(v, own(v, of, joined));
        if (around == ir::no_value && ir::opens_region(f[v].op) && of[v] != Fact{}) around = v;
        unit[v] = around;
        if (around != ir::no_value) raise(around, of[v]);
        if (const ir::value target = changed_by(f, pointers, v); target != ir::no_value)
          raise(target, of[around != ir::no_value ? around : v]);
        if (around != ir::no_value && v == regions.end[around]) around = ir::no_value;
      }
    }
  }

  std::vector<Fact> of;
  /// The outermost region with a fact that each instruction opens, ends or lies in; else `no_value`.
  std::vector<ir::value> unit;

 private:
  static ir::value changed_by(const ir::function& f, const origins& pointers, ir::value v) {
    if (f[v].op == ir::opcode::write || f[v].op == ir::opcode::leave) return f.operand(v, 0);
    if (!ir::writes_memory(f[v].op)) return ir::no_value;
    const origin& to = pointers.of[f.operand(v, 0)];
    return to.space == memory_space::item ? to.root : ir::no_value;
  }
};

/// What depends on the instructions for which `is_source(v)` holds.
template <class IsSource>
dependence<char> dependents_of(const ir::function& f, IsSource is_source) {
  return {
      f, [](char a, char b, ir::value /*v*/) -> char { return a | b; },
      [&](ir::value v, const auto& /*of*/, const auto& joined) -> char { return is_source(v) || joined(); }};
}

}  // namespace kerjit::jit::tiles
