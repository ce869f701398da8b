#include "jit/cpu/lane_patterns.hpp"

#include <algorithm>
#include <utility>

#include "jit/analysis/fixed_point.hpp"
#include "jit/cpu/lane_pattern_rules.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::no_value;
using ir::opcode;
using ir::value;

/// Starts from "no lanes part" and weakens that until it holds.
class lane_pattern_search {
 public:
  lane_pattern_search(const ir::function& f, std::uint32_t width, bool small)
      : f_{f},
        regions_{f},
        found_{std::vector<lane_pattern>(f.size()), std::vector<bool>(f.size())},
        rules_{f, found_.of, width, small},
        last_read_(f.size()),
        is_written_(f.size()),
        divergent_around_(f.size(), no_value) {
    for (const value v : f.values()) {
      if (f[v].op == opcode::read) last_read_[f.operand(v, 0)] = v;
    }
  }

  lane_patterns run() {
    solve(f_, [this](value v) {
      const lane_pattern before = found_.of[v];
      visit(v);
      if (std::exchange(changed_, false)) return news::earlier;
      return found_.of[v] == before ? news::none : news::result;
    });
    return std::move(found_);
  }

 private:
  void set_diverges(value v) {
    changed_ |= !found_.diverges[v];
    found_.diverges[v] = true;
  }

  void visit(value v) {
    const value parent = regions_.parent[v];
    if (parent != no_value)
      divergent_around_[v] = found_.diverges[parent] ? parent : divergent_around_[parent];
    const value divergent = divergent_around_[v];

    const opcode op = f_[v].op;
    if (op == opcode::if_) {
      if (found_.of[f_.operand(v, 0)].is_uniform(rules_.width)) return;
      set_diverges(v);
      if (regions_.else_of[v] != no_value) set_diverges(regions_.else_of[v]);
    } else if (op == opcode::leave) {
      if (divergent != no_value && divergent > f_.operand(v, 0)) set_diverges(f_.operand(v, 0));
    } else if (op == opcode::drop_out) {
      if (divergent != no_value) set_diverges(v);
      lanes_drop_out_ |= divergent != no_value;
    } else if (op == opcode::write) {
      visit_write(v);
    } else if (op == opcode::read) {
      const value variable = f_.operand(v, 0);
      if (!is_written_[variable]) found_.of[variable] = {.run = rules_.width, .exact = true};
      is_written_[variable] = true;
      found_.of[v] = found_.of[variable];
    } else if (!ir::is_variable(op) && f_[v].type != ir::type::none) {
      found_.of[v] = rules_.result(v);
    }
  }

  void visit_write(value v) {
    const value variable = f_.operand(v, 0);
    if (keeps_old_lanes(v, variable)) set_diverges(v);
    lane_pattern next = found_.of[f_.operand(v, 1)];
    if (is_written_[variable]) next = either(next, found_.of[variable]);
    if (found_.diverges[v]) next = mostly(next);
    changed_ |= next != found_.of[variable];
    found_.of[variable] = next;
    is_written_[variable] = true;
  }

  [[nodiscard]] bool keeps_old_lanes(value write, value variable) const {
    const value region = divergent_around_[write];
    const opcode kind = f_[variable].op;
    if (kind == opcode::group_variable || kind == opcode::kept_result) return false;
    if (kind == opcode::item_status) return lanes_drop_out_ || region != no_value;
    if (region == no_value || region < variable) return false;
    const value rejoin = regions_.end_of_arm(region);
    return last_read_[variable] > rejoin ||
           (regions_.loop_around[region] != no_value && regions_.loop_around[region] > variable);
  }

  const ir::function& f_;
  ir::region_map regions_;
  lane_patterns found_;
  lane_pattern_rules rules_;
  std::vector<value> last_read_;
  std::vector<bool> is_written_;
  std::vector<value> divergent_around_;
  bool lanes_drop_out_ = false;
  bool changed_ = false;
};

}  // namespace

lane_patterns find_lane_patterns(const ir::function& f, std::uint32_t width, bool small) {
  return lane_pattern_search{f, width, small}.run();
}

}  // namespace kerjit::jit::cpu
