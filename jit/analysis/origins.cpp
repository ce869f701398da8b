#include "jit/analysis/origins.hpp"

#include <map>
#include <utility>
#include "jit/analysis/fixed_point.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;
using ir::value;

origin joined(const origin& a, const origin& b) {
  if (a == b || b.space == memory_space::none) return a;
  if (a.space == memory_space::none) return b;
  return {a.space == b.space ? a.space : memory_space::unknown};
}

bool is_shared_memory(memory_space space) {
  return space == memory_space::local || space == memory_space::cluster;
}

bool passes_pointers_on(opcode op) { return ir::describe(op).has(ir::flag::derives); }

/// The origin of a pointer that no other pointer leads to.
class roots {
 public:
  explicit roots(const ir::function& f) : f_{f} {}

  origin of(value v) {
    const ir::instruction& in = f_[v];
    if (in.op == opcode::argument) {
      const ir::parameter* whole = ir::parameter_at(f_.metadata, in.immediate);
      const bool is_described = whole != nullptr && whole->is_global_memory();
      return {memory_space::global, first(v, in.immediate),
              is_described ? static_cast<std::int32_t>(whole - f_.metadata.parameters.data()) : -1};
    }
    if (in.op == opcode::local_memory)
      return {memory_space::local, in.as<ir::allocation>().identity == 0 ? v : first(v, in.immediate)};
    if (in.op == opcode::dynamic_memory) return {memory_space::local, first(v, 0)};
    if (in.op == opcode::private_memory) return {memory_space::item, v};
    if (in.op == opcode::table || in.op == opcode::argument_memory)
      return {memory_space::table, first(v, in.immediate)};
    const bool points_nowhere = in.op == opcode::variable || (in.op == opcode::constant && in.immediate == 0);
    return {points_nowhere ? memory_space::none : memory_space::unknown};
  }

 private:
  /// Several instructions may name one storage.
  value first(value v, std::uint64_t identity) {
    return first_.try_emplace({f_[v].op, identity}, v).first->second;
  }

  const ir::function& f_;
  std::map<std::pair<opcode, std::uint64_t>, value> first_;
};

}  // namespace

origins::origins(const ir::function& f)
    : of(f.size()), escapes(f.size()), no_alias_(f.metadata.parameters.size()) {
  for (std::size_t n = 0; n < no_alias_.size(); ++n) no_alias_[n] = f.metadata.parameters[n].no_alias;
  roots root{f};
  for (const value v : f.values()) {
    if (f[v].type == ir::type::pointer && !passes_pointers_on(f[v].op)) of[v] = root.of(v);
  }

  solve(f, [&](value v) {
    const bool writes = f[v].op == opcode::write;
    if (!writes && !passes_pointers_on(f[v].op)) return news::none;
    origin& result = of[writes ? f.operand(v, 0) : v];
    const origin before = result;
    for (const value operand : f.operands(v)) {
      origin from = of[operand];
      if (f[v].op == opcode::peer_address && from.space != memory_space::none)
        from.space = memory_space::cluster;
      const origin wider = joined(result, from);
      if (wider != result && result.root != ir::no_value) escapes[result.root] = true;
      result = wider;
    }
    if (result == before) return news::none;
    return writes ? news::earlier : news::result;
  });

  for (const value v : f.values()) {
    const opcode op = f[v].op;
    const value result = op == opcode::write ? f.operand(v, 0) : v;
    const std::span<const value> operands = f.operands(v);
    for (const value operand : operands.subspan(ir::accesses_memory(op) ? 1 : 0)) {
      const value from = of[operand].root;
      const bool is_followed = (op == opcode::write || passes_pointers_on(op)) && of[result].root == from;
      if (from != ir::no_value && !is_followed) escapes[from] = true;
    }
  }
}

bool origins::may_alias(value a, value b, bool disjoint) const {
  const origin& x = of[a];
  const origin& y = of[b];
  if (x.space == memory_space::table || y.space == memory_space::table) return false;
  if (x.space == memory_space::unknown || y.space == memory_space::unknown) {
    const origin& other = x.space == memory_space::unknown ? y : x;
    return other.space == memory_space::global || other.root == ir::no_value || escapes[other.root];
  }
  if (x.space != y.space && !(is_shared_memory(x.space) && is_shared_memory(y.space))) return false;
  if (x.root == y.root || x.root == ir::no_value || y.root == ir::no_value) return true;
  if (x.space != memory_space::global) return false;
  return x.parameter < 0 || y.parameter < 0 ||
         !(disjoint || no_alias_[x.parameter] || no_alias_[y.parameter]);
}

}  // namespace kerjit::jit
