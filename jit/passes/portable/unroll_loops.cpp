#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>

#include "dsl/ir/builder.hpp"
#include "dsl/ir/limits.hpp"
#include "jit/analysis/intervals.hpp"
#include "jit/analysis/origins.hpp"
#include "jit/analysis/weight.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

constexpr std::uint64_t max_private_trips = 128;
constexpr std::uint64_t requested_budget = 100'000;

/// One run of a loop, as far as bounds decide it.
struct unrolled {
  std::uint32_t whole_trips = 0;
  value last_exit = ir::no_value;
  std::vector<bool> never_taken;  ///< For each exit test that is met, in order.
};

class unroller {
 public:
  unroller(const ir::function& f, bool small)
      : f_{f},
        regions_{f},
        bounds_{find_intervals(f, small)},
        weight_before_(f.size() + 1),
        private_accesses_before_(f.size() + 1) {
    const origins pointers{f};
    for (const value v : f.values()) {
      weight_before_[v + 1] = weight_before_[v] + weight_of(f[v]);
      const bool is_private =
          ir::accesses_memory(f[v].op) && pointers.of[f.operand(v, 0)].space == memory_space::item;
      private_accesses_before_[v + 1] = private_accesses_before_[v] + (is_private ? 1 : 0);
      if (f[v].op == opcode::write) writes_[f.operand(v, 0)].push_back(v);
    }
  }

  ir::function run(std::uint32_t budget) {
    // Inner loops come first when walking backwards.
    std::map<value, unrolled> plans;
    std::uint64_t size = f_.size();
    for (value v = f_.size(); v-- > 0;) {
      if (f_[v].op != opcode::loop || (!plans.empty() && plans.begin()->first < regions_.end[v])) continue;
      std::optional<unrolled> plan = simulate(v, max_trips(v, budget));
      const std::uint64_t growth = plan ? std::uint64_t{plan->whole_trips} * (regions_.end[v] - v) : 0;
      if (!plan || size + growth > ir::limits::instructions) continue;
      size += growth;
      plans.emplace(v, std::move(*plan));
    }

    ir::rewriter out{f_};
    for (value v = 0; v < f_.size(); ++v) {
      if (const auto plan = plans.find(v); plan != plans.end()) {
        write(out, v, plan->second);
        v = regions_.end[v];
      } else {
        out.copy(v);
      }
    }
    return std::move(out.result);
  }

 private:
  [[nodiscard]] std::uint64_t max_trips(value loop, std::uint32_t budget) const {
    const std::uint64_t weight =
        std::max<std::uint64_t>(weight_before_[regions_.end[loop]] - weight_before_[loop], 1);
    // A private array stays in registers only if every loop that indexes it is unrolled.
    const bool indexes_private =
        private_accesses_before_[regions_.end[loop]] != private_accesses_before_[loop];
    if (f_[loop].operand_count == 0)
      return indexes_private ? std::min<std::uint64_t>(8 * budget / weight, max_private_trips)
                             : budget / weight;
    const std::int64_t count = f_.integer(f_.operand(loop, 0)).value_or(1);
    return count == 0 ? requested_budget / weight
                      : std::min<std::uint64_t>(count == 1 ? 0 : count, requested_budget / weight);
  }

  /// Known only for a variable that is given nothing but its first value before each run of the loop.
  interval on_entry(value variable, value loop) {
    const std::vector<value>& writes = writes_[variable];
    const bool is_fresh = regions_.loop_around[variable] == regions_.loop_around[loop] && !writes.empty() &&
                          writes[0] < loop && regions_.parent[writes[0]] == regions_.parent[variable] &&
                          (writes.size() == 1 || writes[1] > loop);
    return is_fresh ? bounds_[f_.operand(writes[0], 1)] : interval::of(f_[variable].type);
  }

  std::optional<unrolled> simulate(value loop, std::uint64_t trips) {
    const std::span body = std::span{bounds_}.subspan(loop, regions_.end[loop] - loop);
    const std::vector<interval> for_any_trip(body.begin(), body.end());
    std::unordered_map<value, interval> held;
    unrolled plan;
    for (bool decided_any = true; decided_any && plan.whole_trips <= trips; ++plan.whole_trips) {
      const std::size_t tests = plan.never_taken.size();
      step(loop, held, plan);
      if (plan.last_exit != ir::no_value) break;
      decided_any = std::find(plan.never_taken.begin() + static_cast<std::ptrdiff_t>(tests),
                              plan.never_taken.end(), true) != plan.never_taken.end();
    }
    std::ranges::copy(for_any_trip, body.begin());
    return plan.last_exit != ir::no_value ? std::optional{std::move(plan)} : std::nullopt;
  }

  /// Runs one trip over bounds.
  void step(value loop, std::unordered_map<value, interval>& held, unrolled& plan) {
    for (value v = loop + 1; v < regions_.end[loop]; ++v) {
      const opcode op = f_[v].op;
      const bool is_nested = regions_.parent[v] != loop;
      if (op == opcode::write) {
        held.insert_or_assign(f_.operand(v, 0), is_nested ? interval::of(f_[f_.operand(v, 0)].type)
                                                          : bounds_[f_.operand(v, 1)]);
      } else if (is_nested) {
        continue;
      } else if (op == opcode::read) {
        const auto known = held.find(f_.operand(v, 0));
        bounds_[v] = known != held.end() ? known->second : on_entry(f_.operand(v, 0), loop);
      } else if (is_loop_exit(f_, v, loop)) {
        const interval test = bounds_[f_.operand(v, 0)];
        if (test.low == 1) {
          plan.last_exit = v;
          return;
        }
        plan.never_taken.push_back(test.high == 0);
      } else if (f_[v].operand_count != 0) {
        bounds_[v] = propagate(f_, v, bounds_);
      }
    }
  }

  void write(ir::rewriter& out, value loop, const unrolled& plan) const {
    out.became[loop] = out.emit(opcode::block);
    auto never_taken = plan.never_taken.begin();
    for (std::uint32_t trip = 0; trip <= plan.whole_trips; ++trip) {
      const value end = trip < plan.whole_trips ? regions_.end[loop] : plan.last_exit;
      for (value v = loop + 1; v < end; ++v) {
        if (regions_.parent[v] == loop && is_loop_exit(f_, v, loop) && *never_taken++) {
          v = regions_.end[v];
        } else {
          out.copy(v);
        }
      }
    }
    out.close();
  }

  const ir::function& f_;
  ir::region_map regions_;
  std::vector<interval> bounds_;
  std::vector<std::uint64_t> weight_before_;
  std::vector<std::uint32_t> private_accesses_before_;
  std::unordered_map<value, std::vector<value>> writes_;
};

}  // namespace

ir::function unroll_loops(const ir::function& f, std::uint32_t budget, bool small) {
  return unroller{f, small}.run(budget);
}

}  // namespace kerjit::jit::passes
