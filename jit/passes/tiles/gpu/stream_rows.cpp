#include <algorithm>
#include <map>
#include <set>

#include "jit/passes/simplify/simplify.hpp"
#include "jit/passes/tiles/access.hpp"
#include "jit/passes/tiles/effects.hpp"
#include "jit/passes/tiles/gpu/passes.hpp"

namespace kerjit::jit::tiles::gpu {
namespace {

using ir::opcode;
using ir::value;

/// So many of a thread's elements fit in the registers that leave a compute unit half full.
constexpr int most_slots = 48;
constexpr int loaded_at_once = 16;

class streamer : public writer {
 public:
  streamer(const ir::function& f, const thread_layout& layout, bool disjoint)
      : writer{f},
        f_{f},
        layout_{layout},
        found_{f},
        memory_{f, disjoint},
        regions_{f},
        uses_{ir::count_uses(f)} {}

  value replace(value v) {
    if (f_[v].op != opcode::tile_store) return copy(v);
    const shape own = found_.of(v);
    const std::set<value> steps = steps_to(v);
    const auto loads = static_cast<int>(
        std::ranges::count_if(steps, [&](value x) { return f_[x].op == opcode::tile_load; }));
    const int period = layout_.columns.period();
    if (loads == 0 || (loads + 1) * layout_.slots(own) <= most_slots || own.columns <= period ||
        period % 8 != 0)
      return copy(v);
    const int width = period * std::max(loaded_at_once / loads / layout_.slots({own.rows, period}), 1);
    for (int first = 0; first < own.columns; first += width)
      write_part(steps, first, std::min(width, own.columns - first));
    return ir::no_value;
  }

 private:
  [[nodiscard]] bool may_wait_for(value store, value v) const {
    const opcode op = f_[v].op;
    if (found_.of(v).columns != found_.of(store).columns || regions_.parent[v] != regions_.parent[store])
      return false;
    if (op == opcode::tile_load) return !memory_.may_change(v);
    return op == opcode::tile_of ||
           (!ir::is_tile_operation(op) && ir::describe(op).effect == ir::effect::none);
  }

  /// The store, and the loads and the work on elements that nothing else needs.
  [[nodiscard]] std::set<value> steps_to(value store) const {
    std::set<value> steps{store};
    std::map<value, std::uint32_t> uses;
    for (auto next = steps.end(); next != steps.begin();) {
      for (const value x : f_.operands(*--next)) {
        if (++uses[x] == uses_[x] && may_wait_for(store, x)) steps.insert(x);
      }
    }
    return steps;
  }

  void write_part(const std::set<value>& steps, int first, int columns) {
    const auto n = [&](int number) { return integer(number).id; };
    std::map<value, value> parts;
    for (const value v : steps) {
      std::vector<value> inputs;
      for (const value x : f_.operands(v)) {
        const shape whole = found_.of(x);
        if (whole.columns > 1 && !parts.contains(x)) {
          parts[x] = emit(
              opcode::tile_part, f_[x].type,
              {became[x], n(whole.rows), n(whole.columns), n(whole.rows), n(columns), n(0), n(first), n(1)});
        }
        inputs.push_back(whole.columns > 1 ? parts[x] : became[x]);
      }
      const opcode op = f_[v].op;
      if (ir::is_tile_operation(op)) inputs[op == opcode::tile_store ? 3 : 2] = n(columns);
      if (op == opcode::tile_load || op == opcode::tile_store)
        inputs.end()[-3] = (of(inputs.end()[-3]) + first).id;
      location = f_[v].location;
      parts[v] = emit(op, f_[v].type, inputs, f_[v].immediate);
    }
  }

  const ir::function& f_;
  const thread_layout& layout_;
  shapes found_;
  effects memory_;
  ir::region_map regions_;
  std::vector<std::uint32_t> uses_;
};

}  // namespace

ir::function stream_rows(const ir::function& f, const thread_layout& layout, bool disjoint) {
  streamer pass{f, layout, disjoint};
  return passes::remove_dead_code(pass.rewrite([&](value v) { return pass.replace(v); }));
}

}  // namespace kerjit::jit::tiles::gpu
