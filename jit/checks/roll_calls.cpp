// A GPU has no checker that watches from outside, so its items tell each other where they are. Each does so
// before every collective and at the kernel's end, with instructions that meet from different places.
#include <fmt/core.h>

#include <bit>
#include <map>
#include <string>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/uniformity.hpp"
#include "jit/checks/checks.hpp"

namespace kerjit::jit::checks {

using ir::opcode;
using ir::value;
using enum ir::type;

namespace {

class roll_caller {
 public:
  explicit roll_caller(const ir::function& f) : f_{f}, out_{f} {
    const uniformity spreads{f};
    std::uint32_t doubtful = 0;
    for (const value v : f.values()) {
      if (!spreads.may_be_missed(v)) continue;
      place_of_.emplace(v, ++doubtful);
      calls_groups_ |= attended_by(f[v]) == memory_scope::work_group;
    }
    place_bits_ = std::bit_width(doubtful);
  }

  ir::function run() && {
    if (place_of_.empty()) return f_;
    for (const value v : f_.values()) {
      out_.location = f_[v].location;
      if (const std::optional<memory_scope> scope = attended_by(f_[v])) call_roll(v, *scope);
      out_.copy(v);
    }
    if (f_[f_.size() - 1].op != opcode::return_) call_roll(ir::no_value, memory_scope::work_group);
    return std::move(out_.result);
  }

 private:
  /// Items that differ at all first do so with one of them at a doubtful collective, which then reports. So
  /// all other places can have the number 0.
  void call_roll(value v, memory_scope scope) {
    const auto known = place_of_.find(v);
    const std::uint32_t place = known != place_of_.end() ? known->second : 0;
    const value alike = ask("match.any.sync.b32 %0, %1, -1;", place);
    const value present = ask("vote.sync.ballot.b32 %0, 1, -1;", 0);
    if (place != 0) fail_if(out_.apply(opcode::not_equal, alike, present), v, "sub-group");
    if (scope != memory_scope::work_group || !calls_groups_) return;

    value differs = out_.number(boolean, 0);
    for (int bit = 0; bit < place_bits_; ++bit) {
      const value any_lacks_it =
          ask("{ .reg .pred p; setp.eq.u32 p, %1, 0; barrier.red.or.pred p, 0, p; selp.u32 %0, 1, 0, p; }",
              place >> bit & 1U);
      if ((place >> bit & 1U) != 0)
        differs = out_.apply(opcode::bit_or, differs, out_.apply_number(opcode::not_equal, any_lacks_it, 0));
    }
    fail_if(differs, v, "work-group");
  }

  value ask(const std::string& instruction, std::uint32_t input) {
    const auto [text, is_new] = texts_.try_emplace(instruction);
    if (is_new) text->second = out_.result.add_string(instruction);
    const value call = out_.emit(opcode::inline_ptx, none, {out_.number(u32, 0), out_.number(u32, input)},
                                 ir::encode(ir::assembly{text->second, 1}));
    return out_.emit(opcode::extract, u32, {call});
  }

  void fail_if(value condition, value v, std::string_view group) {
    if (!place_of_.contains(v)) return;
    out_.open_if(condition);
    out_.emit(opcode::fault, none, {},
              out_.result.add_string(
                  fmt::format("{}: reached a {} that other items of its {} skipped", f_.where(v),
                              f_[v].op == opcode::barrier ? "barrier" : "shuffle or vote", group)));
    out_.close();
  }

  const ir::function& f_;
  ir::rewriter out_;
  std::map<value, std::uint32_t> place_of_;  ///< From 1, for the collectives that may be missed.
  int place_bits_ = 0;
  bool calls_groups_ = false;
  std::map<std::string, std::uint32_t> texts_;
};

}  // namespace

ir::function insert_roll_calls(const ir::function& f) {
  return f.metadata.uses.root_barrier || f.size() == 0 ? f : roll_caller{f}.run();
}

}  // namespace kerjit::jit::checks
