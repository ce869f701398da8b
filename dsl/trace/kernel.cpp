// Runs a kernel's lambda, and writes what it traced as IR.
#include <fmt/core.h>
#include <kerjit/dsl/signature.hpp>
#include <kerjit/error.hpp>

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>

#include "dsl/ir/builder.hpp"
#include "dsl/ir/limits.hpp"
#include "dsl/trace/host_state.hpp"
#include "dsl/trace/root_slots.hpp"
#include "dsl/trace/schedule.hpp"
#include "dsl/trace/storage.hpp"
#include "dsl/trace/unguarded_loads.hpp"
#include "support/words.hpp"

namespace kerjit::trace {
namespace {

using ir::opcode;
using ir::value;

class writer {
 public:
  explicit writer(tracer& t)
      : t_{t},
        g_{t.graph},
        arms_{g_},
        plan_{g_, resolve_storage(t)},
        value_of_(g_.nodes.size(), ir::no_value) {}

  ir::function run() && {
    if (const std::optional<node_id> load = arms_.find_unguarded(plan_)) {
      t_.refuse_at(
          g_.nodes[*load].location,
          "this where cannot guard the load in its arm, as a helper writes memory before the test is "
          "known; write $cond(test, a, b), or give the test a statement of its own");
    }
    for (std::size_t p = 0; p < g_.statements.size(); ++p) {
      write_all(plan_.before_statement[p]);
      write(g_.statements[p]);
    }
    out_.result.locations = g_.locations;
    return std::move(out_.result);
  }

 private:
  [[nodiscard]] std::span<const schedule::arm> guards_of(node_id n) const {
    const auto found = plan_.guards.find(n);
    return found == plan_.guards.end() ? std::span<const schedule::arm>{} : found->second;
  }

  void write_all(std::span<const node_id> nodes) {
    for (auto next = nodes.begin(); next != nodes.end();) {
      const std::span<const schedule::arm> guards = guards_of(*next);
      const auto end = std::find_if_not(next, nodes.end(),
                                        [&](node_id n) { return std::ranges::equal(guards_of(n), guards); });
      if (guards.empty()) {
        std::for_each(next, end, [&](node_id n) { write(n); });
      } else {
        write_guarded({next, end}, guards);
      }
      next = end;
    }
  }

  /// For nodes that come ahead of their choice. Their results leave the guard through variables.
  void write_guarded(std::span<const node_id> nodes, std::span<const schedule::arm> guards) {
    std::vector<value> variables;
    for (const node_id n : nodes) {
      const std::span<const node_id> operands = g_.operands(n);
      const bool is_choice = g_.nodes[n].role == role::choice;
      for (const node_id result : is_choice ? operands.last(operands.size() / 2) : std::span{&n, 1})
        variables.push_back(out_.emit(opcode::variable, g_.nodes[result].type));
    }
    const auto for_each_result = [&](const auto& visit) {
      auto variable = variables.begin();
      for (const node_id n : nodes) {
        const bool is_choice = g_.nodes[n].role == role::choice;
        for (value& result : is_choice ? std::span{choice_results_.at(n)} : std::span{&value_of_[n], 1})
          visit(*variable++, result);
      }
    };
    for (const schedule::arm guard : std::views::reverse(guards)) {
      descend();
      out_.open_if(value_of_[g_.operands(guard / 2)[0]]);
      if (guard == schedule::arm_of(guard / 2, true)) out_.emit(opcode::else_);
    }
    for (const node_id n : nodes) write(n);
    for_each_result([&](value variable, value result) { out_.write(variable, result); });
    for (std::size_t open = guards.size(); open > 0; --open, --depth_) out_.emit(opcode::end);
    for_each_result([&](value variable, value& result) { result = out_.read(variable); });
  }

  void write(node_id n) {
    const node& made = g_.nodes[n];
    out_.location = made.location;
    if (made.role == role::choice) {
      write_choice(n);
    } else if (made.op == opcode::extract && g_.nodes[g_.operands(n)[0]].role == role::choice) {
      value_of_[n] = choice_results_.at(g_.operands(n)[0])[made.immediate];
    } else if (made.op == opcode::variable && made.operand_count == 1) {
      value_of_[n] = write_variable(value_of_[g_.operands(n)[0]], static_cast<std::uint16_t>(made.immediate));
    } else {
      std::vector<value> operands;
      // What hangs from a closing marker has been written, and is no operand of it.
      if (made.op != opcode::else_ && made.op != opcode::end) {
        for (const node_id operand : g_.operands(n)) operands.push_back(value_of_[operand]);
      }
      if (ir::opens_region(made.op)) descend();
      if (made.op == opcode::end) --depth_;
      value_of_[n] = out_.emit(made.op, made.type, operands, immediate_of(made));
    }
  }

  value write_variable(value first, std::uint16_t memory_bytes) {
    if (memory_bytes == 0) return out_.variable(first);
    const value memory = out_.emit(opcode::private_memory, ir::type::pointer,
                                   {out_.number(ir::type::i64, memory_bytes)}, memory_bytes);
    out_.emit(opcode::store, ir::type::none, {memory, first},
              ir::encode(ir::access{.alignment = memory_bytes}));
    return memory;
  }

  void write_choice(node_id n) {
    const std::span<const node_id> operands = g_.operands(n);
    const std::size_t count = operands.size() / 2;
    std::vector<value> results;
    for (const node_id operand : operands.last(count))
      results.push_back(out_.emit(opcode::variable, g_.nodes[operand].type));
    descend();
    out_.open_if(value_of_[operands[0]]);
    for (const bool second : {false, true}) {
      if (const auto arm = plan_.inside_arm.find(schedule::arm_of(n, second));
          arm != plan_.inside_arm.end()) {
        for (const node_id inside : arm->second) write(inside);
      }
      for (std::size_t k = 0; k < count; ++k)
        out_.write(results[k], value_of_[operands[1 + k + (second ? count : 0)]]);
      out_.emit(second ? opcode::end : opcode::else_);
    }
    --depth_;
    for (value& result : results) result = out_.read(result);
    choice_results_[n] = std::move(results);
  }

  void descend() {
    if (++depth_ > ir::limits::nesting)
      t_.refuse(fmt::format("its blocks nest more than {} deep", ir::limits::nesting));
  }

  /// Numbers strings and work-group memory in the order of their first use.
  std::uint64_t immediate_of(const node& made) {
    if (made.text != 0) {
      const auto [known, is_new] = strings_.try_emplace(made.text);
      if (is_new) known->second = out_.result.add_string(g_.strings[made.text - 1]);
      return made.immediate | known->second;
    }
    if (made.op != opcode::local_memory) return made.immediate;
    auto tag = std::bit_cast<ir::allocation>(made.immediate);
    tag.identity = identities_.try_emplace(tag.identity, identities_.size() + 1).first->second;
    return ir::encode(tag);
  }

  tracer& t_;
  const graph& g_;
  written_arms arms_;
  schedule plan_;
  ir::builder out_;
  std::vector<value> value_of_;
  std::unordered_map<node_id, std::vector<value>> choice_results_;
  std::map<std::uint32_t, std::uint32_t> strings_;
  std::map<std::uint32_t, std::uint32_t> identities_;
  std::size_t depth_ = 0;
};

}  // namespace
}  // namespace kerjit::trace

namespace kerjit::detail {

ir::function trace_kernel(const kernel_recipe& recipe) {
  const kernel_outline& outline = recipe.outline;
  ir::metadata metadata;
  metadata.name = outline.name;
  metadata.index = outline.index;
  metadata.rank = outline.rank;
  metadata.parameters.assign(outline.parameters, outline.parameters + outline.parameter_count);
  metadata.argument_bytes = outline.argument_bytes;
  metadata.declared = outline.declared;

  const auto check_size = [](const ir::metadata& kernel) {
    if (kernel.argument_bytes <= ir::limits::argument_bytes) return;
    throw error{
        errc::invalid,
        fmt::format("kernel {}: its arguments take {} bytes, and the limit is {}; pass large data in a span",
                    support::quote(kernel.name), kernel.argument_bytes - sizeof(ir::launch_values),
                    ir::limits::argument_bytes - sizeof(ir::launch_values))};
  };
  check_size(metadata);
  const std::unique_ptr<trace::tracer> t =
      trace::trace_faithfully({[&] { recipe.run(recipe.lambda); }, &metadata, recipe.traits});
  ir::function traced = trace::writer{*t}.run();
  traced.metadata = t->kernel.value_or(metadata);
  traced = trace::place_root_slots(std::move(traced));
  check_size(traced.metadata);
  return traced;
}

}  // namespace kerjit::detail
