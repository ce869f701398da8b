#include "dsl/trace/early_guard.hpp"

#include <algorithm>
#include <unordered_set>

#include "dsl/ir/operation.hpp"

namespace kerjit::trace {
namespace {

using ir::opcode;

/// `roots`, and the operands of each node found that `expands`.
template <class Expands>
std::unordered_set<node_id> reachable(const graph& g, std::vector<node_id> roots, Expands expands) {
  std::unordered_set<node_id> found;
  while (!roots.empty()) {
    const node_id n = roots.back();
    roots.pop_back();
    if (found.insert(n).second && expands(g.nodes[n]))
      roots.insert(roots.end(), g.operands(n).begin(), g.operands(n).end());
  }
  return found;
}

bool may_be_memory(const node& storage) {
  return storage.role == role::place || storage.role == role::formal || storage.is_addressed;
}

/// The argument itself, from which `where` read and converted `value`.
node_id argument_behind(const tracer& t, node_id value) {
  for (;; value = t.graph.operands(value)[0]) {
    const node& made = t.graph.nodes[value];
    const bool passes_on = made.op == opcode::cast || (made.op == opcode::read && !made.is_copy);
    if (!passes_on || made.epoch != t.epoch() || !t.is_fresh(t.graph.operands(value)[0])) return value;
  }
}

bool has_own_load(const graph& g, node_id argument) {
  const auto parts = reachable(g, {argument}, [](const node& made) { return !made.is_copy; });
  return std::ranges::any_of(parts, [&](node_id n) {
    return g.nodes[n].op == opcode::read && may_be_memory(g.nodes[g.operands(n)[0]]);
  });
}

/// Moves the nodes, and the later ones that they need, back to `epoch`, unless one could differ there.
bool move_back(graph& g, std::vector<node_id> nodes, std::uint32_t epoch) {
  std::unordered_set<node_id> written;
  bool writes_memory = false;
  for (const node_id statement : std::span{g.statements}.subspan(epoch)) {
    const opcode op = g.nodes[statement].op;
    if (op == opcode::write) written.insert(g.operands(statement)[0]);
    writes_memory |= op == opcode::write ? may_be_memory(g.nodes[g.operands(statement)[0]])
                                         : ir::describe(op).effect == ir::effect::write;
  }
  const auto is_later = [&](const node& made) {
    return made.epoch + (made.role == role::statement ? 1 : 0) > epoch;
  };
  const auto could_differ = [&](node_id n) {
    if (g.nodes[n].op != opcode::read) return g.nodes[n].role == role::statement;
    const node_id storage = g.operands(n)[0];
    if (may_be_memory(g.nodes[storage])) return writes_memory;
    return written.contains(storage) || g.nodes[storage].op == opcode::variable;
  };
  std::unordered_set<node_id> moved = reachable(g, std::move(nodes), is_later);
  std::erase_if(moved, [&](node_id n) { return !is_later(g.nodes[n]); });
  if (std::ranges::any_of(moved, could_differ)) return false;
  for (const node_id n : moved) g.nodes[n].epoch = epoch;
  return true;
}

}  // namespace

node_id guarded_early(tracer& t, node_id test, bool taken_if, node_id value) {
  const node_id argument = argument_behind(t, value);
  const std::uint32_t epoch = t[argument].epoch;
  if (epoch == t.epoch() || !has_own_load(t.graph, argument)) return value;
  const ir::type type = t[value].type;
  const node_id unused = t.add(role::expression, opcode::constant, type);
  const node_id choice = t.add(role::choice, opcode::select, ir::type::none,
                               {test, taken_if ? value : unused, taken_if ? unused : value});
  const node_id guarded = t.add(role::expression, opcode::extract, type, {choice});
  return move_back(t.graph, {guarded}, epoch) ? guarded : value;
}

}  // namespace kerjit::trace
