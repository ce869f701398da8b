#include "jit/cpu/critical_sections.hpp"

#include <algorithm>
#include <set>
#include <span>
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
      : rewriter{f}, f_{f}, regions_{f}, pointers_{f}, last_use_(f.size()) {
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
        copy(v);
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

  /// Past the last release of what the statement at `v` polls, if there is one before the lanes must meet.
  [[nodiscard]] value end_of_section(value v, value limit) const {
    if (!ir::opens_region(f_[v].op) || f_[v].op == opcode::else_) return no_value;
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

  /// Values that are made under a condition of ours, each with the variable that takes it to later code.
  using results = std::vector<std::pair<value, value>>;

  /// One of the regions from a waiting statement down to its loop.
  struct step {
    value region;
    value arm;  ///< The marker before the code that leads to the next.
    results kept{};
  };

  /// The last is the first loop in `wait` that polls.
  [[nodiscard]] std::vector<step> path_to_loop(value wait) const {
    value loop = wait;
    while (f_[loop].op != opcode::loop || statement_at(loop).polled.empty()) ++loop;
    std::vector<step> path{{loop, loop}};
    while (path.back().region != wait) {
      const value arm = regions_.parent[path.back().region];
      value region = arm;
      while (f_[region].op == opcode::else_ || (region != arm && regions_.else_of[region] != arm)) --region;
      path.push_back({region, arm});
    }
    std::ranges::reverse(path);
    return path;
  }

  results declare_results(value begin, value end) {
    results kept;
    for (value v = begin; v < end; ++v) {
      if (last_use_[v] < end || became[v] != no_value) continue;
      if (f_[v].op == opcode::variable || f_[v].op == opcode::constant) {
        copy(v);
      } else {
        kept.emplace_back(v, emit(opcode::variable, f_[v].type));
      }
    }
    return kept;
  }

  void copy_and_keep(value begin, value end, const results& kept) {
    copy_range(begin, end);
    for (const auto& [v, place] : kept) write(place, became[v]);
  }

  void fetch(const results& kept) {
    for (const auto& [v, place] : kept) became[v] = read(place);
  }

  /// Makes one trip of the path's loop, and calls `go_again` in place of a second. What leads to the loop
  /// runs only if `is_first`.
  template <class GoAgain>
  void copy_one_trip(std::span<const step> path, value is_first, GoAgain go_again) {
    const step& here = path.front();
    const value end = regions_.end[here.region];
    if (path.size() == 1) {
      became[here.region] = emit(opcode::block);
      copy_range(here.region + 1, end);
      go_again();
      return close();
    }
    copy(here.region);
    copy_range(here.region + 1, here.arm + 1);
    open_if(read(is_first));
    copy_and_keep(here.arm + 1, path[1].region, here.kept);
    close();
    fetch(here.kept);
    copy_one_trip(path.subspan(1), is_first, go_again);
    copy_range(regions_.end[path[1].region] + 1, end + 1);
  }

  void enclose(value wait, value end) {
    const value begin = regions_.end[wait] + 1;
    std::vector<step> path = path_to_loop(wait);
    for (std::size_t n = 0; n + 1 < path.size(); ++n)
      path[n].kept = declare_results(path[n].arm + 1, path[n + 1].region);
    const results kept = declare_results(begin, end);
    const value is_first = variable(number(ir::type::boolean, 1));
    const value turns = emit(opcode::loop);
    const value is_through = variable(number(ir::type::boolean, 1));
    const value turn = emit(opcode::block);
    copy_one_trip(path, is_first, [&] {
      write(is_through, number(ir::type::boolean, 0));
      leave(turn);
    });
    close();
    open_if(read(is_through));
    copy_and_keep(begin, end, kept);
    leave(turns);
    close();
    write(is_first, number(ir::type::boolean, 0));
    close();
    fetch(kept);
  }

  const ir::function& f_;
  ir::region_map regions_;
  origins pointers_;
  std::vector<value> last_use_;
};

}  // namespace

ir::function enclose_critical_sections(const ir::function& f) {
  section_encloser pass{f};
  pass.copy_range(0, f.size());
  return std::move(pass.result);
}

}  // namespace kerjit::jit::cpu
