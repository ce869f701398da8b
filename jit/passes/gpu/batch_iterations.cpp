#include <algorithm>
#include <optional>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/intervals.hpp"
#include "jit/analysis/origins.hpp"
#include "jit/analysis/weight.hpp"
#include "jit/passes/gpu/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

constexpr std::int64_t default_copies = 4;
constexpr std::int64_t max_copies = 32;
constexpr std::uint32_t max_weight = 64;

/// `loop { i = counter; if (end <= i) leave; ...; counter = i + step; }`, with no other branch.
struct counted_loop {
  value exit;
  value counter;
  value end;
  value step;
  std::int64_t copies;
};

class batcher {
 public:
  batcher(const ir::function& f, const launch_facts& facts)
      : f_{f},
        disjoint_{facts.disjoint},
        regions_{f},
        pointers_{f},
        bounds_{find_intervals(f, facts.small)},
        is_invariant_(f.size()),
        out_{f} {}

  ir::function run() && {
    for (value v = 0; v < f_.size(); ++v) {
      const std::optional<counted_loop> counted = f_[v].op == opcode::loop ? recognise(v) : std::nullopt;
      if (counted && gains(*counted, v)) {
        write_batches(*counted, v);
        out_.became[v] = out_.emit(opcode::loop, ir::type::none, {out_.number(ir::type::i32, 1)});
      } else {
        out_.copy(v);
      }
    }
    return std::move(out_.result);
  }

 private:
  std::optional<counted_loop> recognise(value loop) {
    const auto is_invariant = [&](value v) { return v < loop || is_invariant_[v]; };
    value exit = ir::no_value;
    for (value v = loop + 1; v < regions_.end[loop]; ++v) {
      const ir::effect effect = ir::describe(f_[v].op).effect;
      is_invariant_[v] = effect == ir::effect::none && std::ranges::all_of(f_.operands(v), is_invariant);
      if (exit == ir::no_value && is_loop_exit(f_, v, loop)) {
        exit = v;
        v += 2;
      } else if (effect == ir::effect::control ||
                 (exit == ir::no_value &&
                  (!ir::only_gives_result(f_[v].op) || effect == ir::effect::converge))) {
        return std::nullopt;
      }
    }
    if (exit == ir::no_value || f_[f_.operand(exit, 0)].op != opcode::less_equal) return std::nullopt;
    const value end = f_.operand(f_.operand(exit, 0), 0);
    const value index = f_.operand(f_.operand(exit, 0), 1);
    if (f_[index].op != opcode::read || index < loop || !is_invariant(end)) return std::nullopt;
    const std::optional<value> step = step_of(index, loop);
    constexpr interval roomy{-(std::int64_t{1} << 56), std::int64_t{1} << 56};
    if (!step || !is_invariant(*step) || !bounds_[*step].within({0, roomy.high}) ||
        !bounds_[end].within(roomy))
      return std::nullopt;
    const std::int64_t asked = f_[loop].operand_count == 0 ? 0 : f_.integer(f_.operand(loop, 0)).value_or(0);
    return counted_loop{exit, f_.operand(index, 0), end, *step, asked == 0 ? default_copies : asked};
  }

  /// What the loop's only write to the counter adds to `index`.
  [[nodiscard]] std::optional<value> step_of(value index, value loop) const {
    std::optional<value> step;
    for (value v = loop + 1; v < regions_.end[loop]; ++v) {
      if (f_[v].op != opcode::write || f_.operand(v, 0) != f_.operand(index, 0)) continue;
      const value next = f_.operand(v, 1);
      if (step || f_[next].op != opcode::add || f_.operand(next, 0) != index) return std::nullopt;
      step = f_.operand(next, 1);
    }
    return step;
  }

  /// Whether the body loads and stores global memory, and some load is independent of every store.
  [[nodiscard]] bool gains(const counted_loop& counted, value loop) const {
    std::vector<value> loads;
    std::vector<value> stores;
    std::uint64_t weight = 0;
    for (value v = counted.exit; v < regions_.end[loop]; ++v) {
      weight += weight_of(f_[v]);
      const bool is_global =
          ir::accesses_memory(f_[v].op) && pointers_.of[f_.operand(v, 0)].space == memory_space::global;
      if (is_global) (f_[v].op == opcode::load ? loads : stores).push_back(f_.operand(v, 0));
    }
    const auto is_independent = [&](value load) {
      return std::ranges::none_of(stores,
                                  [&](value store) { return pointers_.may_alias(load, store, disjoint_); });
    };
    return counted.copies > 1 && counted.copies <= max_copies && weight <= max_weight && !stores.empty() &&
           std::ranges::any_of(loads, is_independent);
  }

  /// Runs whole batches, and leaves the rest to the original loop.
  void write_batches(const counted_loop& counted, value loop) {
    for (value v = loop + 1; v < regions_.end[loop]; ++v) {
      if (is_invariant_[v]) out_.copy(v);
    }
    const auto wide = [&](value v) { return out_.cast(ir::type::i64, v); };
    const value reach =
        out_.apply_number(opcode::multiply, wide(out_.became[counted.step]), counted.copies - 1);
    const value limit = out_.apply(opcode::subtract, wide(out_.became[counted.end]), reach);
    const value batches = out_.emit(opcode::loop, ir::type::none, {out_.number(ir::type::i32, 1)});
    out_.open_if(out_.apply(opcode::less_equal, limit, wide(out_.read(out_.became[counted.counter]))));
    out_.leave(batches);
    out_.close();
    for (std::int64_t copy = 0; copy < counted.copies; ++copy) {
      for (value v = loop + 1; v < regions_.end[loop]; ++v) {
        if (v < counted.exit || v > counted.exit + 2) out_.copy(v);
      }
    }
    out_.close();
  }

  const ir::function& f_;
  bool disjoint_;
  ir::region_map regions_;
  origins pointers_;
  std::vector<interval> bounds_;
  std::vector<bool> is_invariant_;
  ir::rewriter out_;
};

}  // namespace

ir::function batch_iterations(const ir::function& f, const launch_facts& facts) {
  return batcher{f, facts}.run();
}

}  // namespace kerjit::jit::passes
