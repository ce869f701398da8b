#include "jit/cpu/critical_sections.hpp"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/origins.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::no_value;
using ir::opcode;
using ir::value;

/// In instructions. It keeps the search linear.
constexpr value longest_section = 16'384;

/// What an instruction, with its region if it opens one, does to locks. Memory goes by its root.
struct statement {
  value end;
  bool converges = false;
  std::set<value> polled{};  ///< In a loop.
  std::set<value> written{};
};

class section_encloser : public ir::rewriter {
 public:
  explicit section_encloser(const ir::function& f)
      : rewriter{f}, f_{f}, regions_{f}, pointers_{f}, last_use_(f.size()), through_(f.size(), no_value) {
    for (const value v : f.values()) {
      for (const value operand : f.operands(v)) last_use_[operand] = v;
    }
  }

  void copy_range(value begin, value end) {
    for (value v = begin; v < end; ++v) {
      location = f_[v].location;
      if (const value section_end = end_of_section(v, end); section_end != no_value) {
        enclose(v, section_end);
        v = section_end - 1;
      } else if (became[v] == no_value) {
        copy_one(v);
      }
    }
  }

 private:
  [[nodiscard]] statement statement_at(value start) const {
    statement found{(ir::opens_region(f_[start].op) ? regions_.end[start] : start) + 1};
    value loop_end = 0;
    for (value v = start; v < found.end; ++v) {
      const opcode op = f_[v].op;
      if (op == opcode::loop) loop_end = std::max(loop_end, regions_.end[v]);
      found.converges |= op == opcode::barrier || ir::joins_sub_group(f_[v]);
      if (!ir::is_atomic(op)) continue;
      const value root = pointers_.of[f_.operand(v, 0)].root;
      if (v < loop_end && last_use_[v] != 0) found.polled.insert(root);
      if (op != opcode::atomic_load) found.written.insert(root);
    }
    return found;
  }

  /// Past the last release of what the loop at `v` polls, if there is one before the lanes must meet.
  [[nodiscard]] value end_of_section(value v, value limit) const {
    if (f_[v].op != opcode::loop) return no_value;
    const statement wait = statement_at(v);
    if (wait.converges || wait.polled.empty()) return no_value;
    const auto has_lock = [&](const std::set<value>& roots) {
      return std::ranges::any_of(wait.polled, [&](value root) { return roots.contains(root); });
    };
    value end = no_value;
    int held = 1;
    limit = std::min(limit, wait.end + longest_section);
    for (value next = wait.end; next < limit && f_[next].op != opcode::else_ && f_[next].op != opcode::end;) {
      const statement later = statement_at(next);
      const bool takes = has_lock(later.polled);
      if (later.converges || (takes && held <= 0)) break;
      if (takes || has_lock(later.written)) held += takes ? 1 : -1;
      if (has_lock(later.written) && !takes) end = later.end;
      next = later.end;
    }
    return end;
  }

  void copy_one(value v) {
    const value left = f_[v].op == opcode::leave ? f_.operand(v, 0) : no_value;
    if (left != no_value && through_[left] != no_value) write(through_[left], number(ir::type::boolean, 1));
    copy(v);
  }

  void enclose(value wait, value end) {
    const value begin = regions_.end[wait] + 1;
    // What the section makes for later code has to outlive the loop.
    std::vector<std::pair<value, value>> results;
    for (value v = begin; v < end; ++v) {
      if (last_use_[v] < end || became[v] != no_value) continue;
      if (f_[v].op == opcode::variable || f_[v].op == opcode::constant) {
        copy(v);
      } else {
        results.emplace_back(v, emit(opcode::variable, f_[v].type));
      }
    }
    const value turns = emit(opcode::loop);
    through_[wait] = variable(number(ir::type::boolean, 0));
    became[wait] = emit(opcode::block);
    copy_range(wait + 1, regions_.end[wait]);
    close();
    open_if(read(through_[wait]));
    copy_range(begin, end);
    for (const auto& [v, kept] : results) write(kept, became[v]);
    leave(turns);
    close();
    close();
    for (const auto& [v, kept] : results) became[v] = read(kept);
  }

  const ir::function& f_;
  ir::region_map regions_;
  origins pointers_;
  std::vector<value> last_use_;
  std::vector<value> through_;  ///< By loop: the variable that tells whether the item has left it.
};

}  // namespace

ir::function enclose_critical_sections(const ir::function& f) {
  if (!f.metadata.uses.atomics) return f;
  section_encloser pass{f};
  pass.copy_range(0, f.size());
  return std::move(pass.result);
}

}  // namespace kerjit::jit::cpu
