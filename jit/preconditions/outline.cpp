#include "jit/preconditions/outline.hpp"

#include "dsl/ir/builder.hpp"
#include "jit/passes/portable/passes.hpp"
#include "jit/passes/simplify/simplify.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;
using ir::value;

ir::function without_effects(const ir::function& f, std::vector<value>& collectives) {
  const std::vector<std::uint32_t> uses = ir::count_uses(f);
  ir::rewriter out{f};
  int marked = -1;  // The widest scope since the last branch, whose marker stands for narrower ones too.
  return out.rewrite([&](value v) {
    const ir::effect effect = ir::describe(f[v].op).effect;
    if (effect == ir::effect::control) marked = -1;
    if (const std::optional<memory_scope> scope = attended_by(f[v]);
        scope && static_cast<int>(*scope) > marked) {
      marked = static_cast<int>(*scope);
      const outline::collective each{static_cast<std::uint32_t>(collectives.size()), *scope,
                                     f[v].op == opcode::barrier};
      collectives.push_back(ir::no_value);
      out.emit(opcode::notify, ir::type::none, {}, ir::encode(each));
    }
    if (f[v].op == opcode::fault) return out.emit(opcode::return_);
    return effect == ir::effect::write && uses[v] == 0 ? ir::no_value : out.copy(v);
  });
}

}  // namespace

outline::outline(const ir::function& kernel)
    : f{passes::simplify(passes::flatten_branches(passes::simplify(
          without_effects(passes::simplify(passes::resolve_returns(kernel)), collectives))))},
      regions{f},
      spreads{f},
      inductions{find_inductions(f, regions)} {
  for (const value v : f.values()) {
    if (f[v].op == opcode::notify) collectives[f[v].as<collective>().number] = v;
  }
}

}  // namespace kerjit::jit
