#include <algorithm>
#include <unordered_map>

#include "dsl/ir/builder.hpp"
#include "jit/passes/simplify/folder.hpp"
#include "jit/passes/simplify/simplify.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

class simplifier {
 public:
  explicit simplifier(const ir::function& f)
      : f_{f}, regions_{f}, uses_{ir::count_uses(f)}, out_{f}, fold_{out_}, links_(f.size(), ir::no_value) {
    std::vector<value> next_write(f.size(), ir::no_value);
    for (value v = f.size(); v-- > 0;) {
      if (f[v].op == opcode::write) next_write[f.operand(v, 0)] = v;
      if (f[v].op == opcode::read) links_[v] = next_write[f.operand(v, 0)];
      if (f[v].op == opcode::variable) {
        links_[v] = static_cast<value>(held_.size());
        held_.emplace_back();
      }
    }
  }

  ir::function run() {
    for (value v = 0; v < f_.size(); ++v) {
      out_.location = f_[v].location;
      const opcode op = f_[v].op;
      if (op == opcode::else_) {
        turn_to_else(v);
      } else if (op == opcode::end) {
        close(v);
      } else if (!reachable_) {
        if (ir::opens_region(op)) v = regions_.end[v];
      } else if (ir::opens_region(op)) {
        open(v);
      } else {
        out_.became[v] = visit(v);
      }
    }
    return std::move(out_.result);
  }

  /// Whether another run could dissolve a block.
  bool unfinished = false;

 private:
  struct region {
    value opener;
    bool is_kept = true;
    value test = ir::no_value;  ///< Of an `if`, in the output.
    bool in_else = false;
    bool then_falls_through = true;
    std::uint32_t leaves = 0;
  };
  struct held_value {
    value result = ir::no_value;
    folder::scope known_in = 0;
    value since = 0;
  };

  void open(value v) {
    region opened{v};
    if (f_[v].op == opcode::if_) {
      opened.test = operand(v, 0);
      const auto known = out_.result.integer(opened.test);
      opened.is_kept = !known;
      reachable_ = known != 0;
      if (opened.is_kept) {
        out_.open_if(opened.test);
        assumed_[opened.test] = true;
      }
    } else {
      opened.is_kept = f_[v].op == opcode::loop || uses_[v] != 0;
      if (opened.is_kept) out_.copy(v);
    }
    if (opened.is_kept) fold_.open_scope();
    if (f_[v].op == opcode::loop) loops_.push_back(v);
    open_.push_back(opened);
  }

  void turn_to_else(value v) {
    region& r = open_.back();
    r.in_else = true;
    r.then_falls_through = reachable_;
    reachable_ = r.is_kept || out_.result.integer(r.test) == 0;
    if (!r.is_kept) return;
    fold_.close_scope();
    out_.copy(v);
    fold_.open_scope();
    assumed_[r.test] = false;
  }

  void close(value v) {
    region r = open_.back();
    open_.pop_back();
    const opcode op = f_[r.opener].op;
    if (op == opcode::if_) {
      const bool skips_then = r.is_kept || out_.result.integer(r.test) == 0;
      reachable_ |= r.in_else ? r.then_falls_through : skips_then;
      if (r.is_kept) assumed_.erase(r.test);
    } else if (r.is_kept) {
      close_leavable(r);
    }
    if (!r.is_kept) return;
    fold_.close_scope();
    out_.copy(v);
  }

  void close_leavable(region& r) {
    std::vector<ir::instruction>& written = out_.result.instructions;
    const value opener = out_.became[r.opener];
    if (f_[r.opener].op == opcode::loop) loops_.pop_back();
    if (!reachable_) {
      // Nothing gets to the end, so a loop never repeats.
      written[opener].op = opcode::block;
      written[opener].operand_count = 0;
      if (written.back().op == opcode::leave && out_.result.operand(out_.result.size() - 1, 0) == opener) {
        written.pop_back();
        --r.leaves;
        reachable_ = true;
      }
    }
    const bool is_block = written[opener].op == opcode::block;
    reachable_ = r.leaves != 0 || (is_block && reachable_);
    unfinished |= is_block && r.leaves == 0;
  }

  value visit(value v) {
    const ir::instruction& in = f_[v];
    if (in.op == opcode::read) return read(v);
    if ((in.op == opcode::local_memory || in.op == opcode::private_memory) && size_wraps(f_.operand(v, 0)))
      return out_.emit(in.op, in.type, {fold_.number(ir::type::i64, INT64_MAX)}, in.immediate);
    if (ir::describe(in.op).effect == ir::effect::none && in.operand_count <= 3) {
      expression e{.op = in.op, .type = in.type, .immediate = in.immediate};
      for (std::size_t n = 0; n < in.operand_count; ++n) e.operands.at(n) = operand(v, n);
      return fold_.make(e);
    }
    if (in.op == opcode::write) held_by(v) = {out_.operand(v, 1), fold_.current_scope(), v};
    if (in.op == opcode::leave) ++std::ranges::find(open_, f_.operand(v, 0), &region::opener)->leaves;
    if (ir::is_exit(in.op)) reachable_ = false;
    return out_.copy(v);
  }

  /// Whether an array's extent times its element's bytes was folded to a wrong number, which may look modest.
  bool size_wraps(value bytes) {
    if (f_[bytes].op != opcode::multiply) return false;
    const auto a = out_.result.integer(out_.operand(bytes, 0));
    const auto b = out_.result.integer(out_.operand(bytes, 1));
    std::int64_t product = 0;
    return a && b && __builtin_mul_overflow(*a, *b, &product);
  }

  /// Inside an `if`, its condition is known.
  value operand(value v, std::size_t n) {
    const value mapped = out_.operand(v, n);
    const auto known = out_.type_of(mapped) == ir::type::boolean ? assumed_.find(mapped) : assumed_.end();
    return known == assumed_.end() ? mapped : fold_.number(ir::type::boolean, known->second ? 1 : 0);
  }

  /// What the variable of this read or write is known to hold.
  held_value& held_by(value access) { return held_[links_[f_.operand(access, 0)]]; }

  value read(value v) {
    held_value& held = held_by(v);
    if (held.result == ir::no_value || !fold_.is_open(held.known_in) || changes_in_a_loop(held.since, v))
      held = {out_.copy(v), fold_.current_scope(), v};
    return held.result;
  }

  /// Whether a loop that began after `since` can come back to the read with another value in its variable.
  [[nodiscard]] bool changes_in_a_loop(value since, value read) const {
    const auto loop = std::ranges::upper_bound(loops_, since);
    return loop != loops_.end() && links_[read] < regions_.end[*loop];
  }

  const ir::function& f_;
  ir::region_map regions_;
  std::vector<std::uint32_t> uses_;
  ir::rewriter out_;
  folder fold_;
  std::vector<value> links_;  ///< From a read to its variable's next write, and from a variable into `held_`.
  std::vector<held_value> held_;
  std::vector<region> open_;
  std::vector<value> loops_;
  std::unordered_map<value, bool> assumed_;
  bool reachable_ = true;
};

}  // namespace

ir::function simplify(const ir::function& f) {
  constexpr int max_rounds = 4;
  ir::function result;
  for (int round = 0; round < max_rounds; ++round) {
    simplifier once{round == 0 ? f : result};
    result = remove_dead_code(once.run());
    if (!once.unfinished) break;
  }
  return result;
}

}  // namespace kerjit::jit::passes
