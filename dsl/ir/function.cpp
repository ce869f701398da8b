#include "dsl/ir/function.hpp"

#include <algorithm>
#include <utility>

#include "dsl/ir/evaluate.hpp"

namespace kerjit::ir {

std::optional<std::int64_t> function::integer(value v) const {
  const instruction& in = instructions[v];
  if (in.op != opcode::constant || (!is_integer(in.type) && in.type != type::boolean)) return std::nullopt;
  return static_cast<std::int64_t>(convert(in.immediate, in.type, type::i64));
}

std::string function::where(value v) const {
  const location& place = locations[instructions[v].location];
  return place.file.empty() ? "an unknown line" : place.file + ':' + std::to_string(place.line);
}

value function::append(opcode op, type result, std::span<const value> inputs, std::uint64_t immediate,
                       std::uint32_t location) {
  instructions.push_back({op, result, static_cast<std::uint16_t>(inputs.size()),
                          static_cast<std::uint32_t>(operand_pool.size()), immediate, location});
  operand_pool.insert(operand_pool.end(), inputs.begin(), inputs.end());
  return size() - 1;
}

std::uint32_t function::add_string(std::string text) {
  strings.push_back(std::move(text));
  return static_cast<std::uint32_t>(strings.size() - 1);
}

region_map::region_map(const function& f)
    : end(f.size(), no_value),
      else_of(f.size(), no_value),
      parent(f.size(), no_value),
      outermost_loop(f.size(), no_value),
      loop_around(f.size(), no_value) {
  struct open_region {
    value opener;
    value arm;
  };
  std::vector<open_region> open{{no_value, no_value}};
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    const open_region innermost = open.back();
    if (op == opcode::else_ || op == opcode::end) open.pop_back();
    parent[v] = open.back().arm;
    if (parent[v] != no_value) {
      outermost_loop[v] = outermost_loop[parent[v]];
      loop_around[v] = f[parent[v]].op == opcode::loop ? parent[v] : loop_around[parent[v]];
    }
    if (op == opcode::loop && outermost_loop[v] == no_value) outermost_loop[v] = v;
    if (op == opcode::end) end[innermost.opener] = end[innermost.arm] = v;
    if (op == opcode::else_) {
      else_of[innermost.opener] = v;
      open.push_back({innermost.opener, v});
    }
    if (opens_region(op)) open.push_back({v, v});
  }
}

bool contains(const function& f, opcode op) {
  return std::ranges::find(f.instructions, op, &instruction::op) != f.instructions.end();
}

bool is_loop_exit(const function& f, value v, value loop) {
  return f[v].op == opcode::if_ && f[v + 1].op == opcode::leave && f.operand(v + 1, 0) == loop &&
         f[v + 2].op == opcode::end;
}

std::vector<std::uint32_t> count_uses(const function& f) {
  std::vector<std::uint32_t> uses(f.size());
  for (const value v : f.values()) {
    for (const value operand : f.operands(v)) ++uses[operand];
  }
  return uses;
}

}  // namespace kerjit::ir
