// check_barriers: walks the kernel once for each item of a group, and through one trip of each loop.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "dsl/ir/evaluate.hpp"
#include "jit/default_arithmetic.hpp"
#include "jit/passes/passes.hpp"
#include "jit/source.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;
using ir::value;
using shape = std::array<std::uint32_t, 3>;

struct abstract_value {
  std::optional<std::uint64_t> bits;
  bool varies = false;  ///< Between the items of a group.
};

/// Ordered so that the larger of two holds for a region inside another.
enum class reach : std::uint8_t {
  yes,
  with_the_group,  ///< If a condition that is the same for the whole group allows.
  maybe,
  no,
};

class item_walk {
 public:
  item_walk(const ir::function& f, const ir::region_map& regions, const shape& size, std::uint32_t linear_id)
      : f_{f}, regions_{regions}, size_{size}, linear_id_{linear_id}, values_(f.size()) {}

  /// Calls `visit(barrier, reached)` where it is certain that the item comes to the barrier, or passes it by.
  void run(auto visit) {
    // An item that passes a barrier on its way to a return has only returned.
    std::vector<value> passed;
    const auto confirm_passed = [&] {
      for (const value barrier : std::exchange(passed, {})) visit(barrier, false);
    };
    for (const value v : f_.values()) {
      const opcode op = f_[v].op;
      const reach now = open_.back().state;
      if (op == opcode::barrier && now == reach::no) passed.push_back(v);
      if (op == opcode::barrier && now < reach::maybe) {
        confirm_passed();
        visit(v, true);
      }
      if (op == opcode::return_ && now != reach::no && (now == reach::yes || open_.back().varies)) return;
      if (ir::describe(op).effect == ir::effect::control) {
        control(v);
      } else if (op == opcode::write) {
        write(v);
      } else {
        values_[v] = compute(v);
      }
    }
    confirm_passed();
  }

 private:
  struct region {
    value opener;
    reach state;
    bool varies;
  };

  void control(value v) {
    const opcode op = f_[v].op;
    const region current = open_.back();
    if (op == opcode::else_ || op == opcode::end) open_.pop_back();
    if (op == opcode::if_ || op == opcode::else_)
      enter_arm(op == opcode::if_ ? v : current.opener, op == opcode::if_);
    if (op == opcode::loop || op == opcode::block) open_.push_back({v, current.state, current.varies});
    if (op == opcode::end && f_[current.opener].op != opcode::if_) forget_writes(current.opener, v);
    if (op == opcode::leave && current.state != reach::no &&
        (current.state != reach::with_the_group || current.varies)) {
      for (auto r = std::ranges::find(open_, f_.operand(v, 0), &region::opener); r != open_.end(); ++r)
        r->state = std::max(r->state, reach::maybe);
    }
  }

  void enter_arm(value opener, bool is_first) {
    const abstract_value& test = values_[f_.operand(opener, 0)];
    reach state = test.varies ? reach::maybe : reach::with_the_group;
    if (test.bits) state = (*test.bits != 0) == is_first ? reach::yes : reach::no;
    // What the item may never come near, it does not pass by either.
    const reach outer = open_.back().state;
    open_.push_back(
        {opener, outer == reach::maybe ? outer : std::max(state, outer), test.varies || open_.back().varies});
  }

  void write(value v) {
    abstract_value& held = values_[f_.operand(v, 0)];
    const abstract_value& given = values_[f_.operand(v, 1)];
    const region& here = open_.back();
    const bool replaces = here.state == reach::yes || regions_.parent[v] == regions_.parent[f_.operand(v, 0)];
    held.varies |= given.varies || here.varies;
    if (here.state != reach::no) held.bits = replaces ? given.bits : std::nullopt;
  }

  void forget_writes(value begin, value end) {
    for (value v = begin; v < end; ++v) {
      if (f_[v].op == opcode::write) values_[f_.operand(v, 0)] = {std::nullopt, true};
    }
  }

  [[nodiscard]] abstract_value compute(value v) const {
    const ir::instruction& in = f_[v];
    const std::uint32_t lanes = ir::sub_group_size(f_.metadata);
    if (in.op == opcode::constant) return {in.immediate};
    if (in.op == opcode::read) return values_[f_.operand(v, 0)];
    if (in.op == opcode::local_size) return {size_.at(in.immediate)};
    if (in.op == opcode::lane || in.op == opcode::sub_group_id)
      return {in.op == opcode::lane ? linear_id_ % lanes : linear_id_ / lanes, true};
    if (in.op == opcode::local_id)
      return {linear_id_ / std::array{1U, size_[0], size_[0] * size_[1]}.at(in.immediate) %
                  size_.at(in.immediate),
              true};
    abstract_value result{.bits{},
                          .varies = in.op == opcode::global_id || in.op == opcode::private_memory ||
                                    ir::describe(in.op).effect > ir::effect::read};
    std::vector<std::uint64_t> bits;
    for (const value operand : f_.operands(v)) {
      result.varies |= values_[operand].varies;
      if (const auto known = values_[operand].bits) bits.push_back(*known);
    }
    if (bits.empty() || bits.size() != in.operand_count) return result;
    const ir::type from = f_[f_.operand(v, 0)].type;
    if (in.op == opcode::cast) result.bits = ir::convert(bits[0], from, in.type);
    if (in.op == opcode::select) result.bits = bits[bits[0] != 0 ? 1 : 2];
    if (const auto& scalar = ir::describe(in.op).scalar; scalar && scalar->is_exact())
      result.bits = ir::evaluate(in.op, from, bits);
    return result;
  }

  const ir::function& f_;
  const ir::region_map& regions_;
  shape size_;
  std::uint32_t linear_id_;
  std::vector<abstract_value> values_;
  std::vector<region> open_{{ir::no_value, reach::yes, false}};
};

}  // namespace

void check_barriers(const source& kernel, shape local_size) {
  const ir::function& f = kernel.function;
  const ir::region_map regions{f};
  const default_arithmetic folding;
  // By barrier and sub-group: an item that reaches it, and one that passes it by.
  std::map<std::pair<value, std::uint32_t>, std::array<std::optional<std::uint32_t>, 2>> witnesses;
  for (std::uint32_t id = 0; id < local_size[0] * local_size[1] * local_size[2]; ++id) {
    item_walk{f, regions, local_size, id}.run([&](value barrier, bool reached) {
      const bool is_sub_group = f[barrier].immediate == static_cast<std::uint64_t>(memory_scope::sub_group);
      auto& [skips, reaches] = witnesses[{barrier, is_sub_group ? id / ir::sub_group_size(f.metadata) : 0}];
      (reached ? reaches : skips) = id;
      if (!skips || !reaches) return;
      passes::refuse(f, errc::kernel_not_supported,
                     fmt::format("only part of a group reaches the barrier at {}: the item with local id {} "
                                 "does, and {} does not",
                                 f.where(barrier), *reaches, *skips));
    });
  }
}

}  // namespace kerjit::jit
