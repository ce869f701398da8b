#include "jit/analysis/gpu/pieces.hpp"

#include <algorithm>

#include "jit/analysis/inline_ptx.hpp"
#include "jit/analysis/weight.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;
using ir::value;

constexpr std::uint64_t call_cost = 8;

std::uint64_t compile_cost(const ir::instruction& in) {
  if (in.op == opcode::loop) return 64;
  if (in.op == opcode::if_) return 16;
  if (in.op == opcode::variable || ir::accesses_memory(in.op)) return 8;
  if (in.op == opcode::read || in.op == opcode::write) return 4;
  return weight_of(in);
}

/// NVVM's time grows steeply with the thousands of calls, such as `fmaf`, that it inlines into one function.
/// A piece's few cost little.
std::uint64_t inlining_cost(const ir::instruction& in) {
  const auto& row = ir::describe(in.op).scalar;
  if (!row) return 0;
  const std::string_view spelling = ir::is_float(in.type) ? row->cuda_float : row->cuda_integer;
  return spelling.ends_with(')') ? 4 : 0;
}

bool can_be_cut(const ir::function& f) {
  return std::ranges::none_of(f.instructions, [&](const ir::instruction& in) {
    return is_inline_ptx(in) && needs_its_neighbours(f.strings[in.as<ir::assembly>().text]);
  });
}

/// Cuts each arm from the inside out, so a small loop is never cut, however long its surroundings are.
class cutter {
 public:
  explicit cutter(std::uint64_t piece_cost) : piece_cost_{piece_cost} {}

  std::vector<piece> run(const ir::function& f) && {
    for (const value v : f.values()) {
      const opcode op = f[v].op;
      if (op == opcode::else_ || op == opcode::end) close_arm(v);
      arms_.back().run_cost += compile_cost(f[v]);
      if (ir::opens_region(op) || op == opcode::else_) {
        arms_.push_back({.run_first = v + 1});
      } else if (arms_.back().run_cost >= piece_cost_) {
        cut(v + 1);
      }
    }
    cut_rest(f.size());
    return std::move(pieces_);
  }

 private:
  struct arm {
    value run_first = 0;  ///< Of the statements that are in no piece yet.
    std::uint64_t run_cost = 0;
    std::uint64_t calls = 0;
  };

  void cut(value end) {
    arm& open = arms_.back();
    const bool is_leaf = pieces_.empty() || pieces_.back().first < open.run_first;
    pieces_.push_back({open.run_first, end, is_leaf});
    open = {.run_first = end, .calls = open.calls + 1};
  }

  /// Beside calls, it would keep its variables in memory.
  void cut_rest(value end) {
    if (arms_.back().calls != 0 && arms_.back().run_first != end) cut(end);
  }

  void close_arm(value end) {
    cut_rest(end);
    const arm closed = arms_.back();
    arms_.pop_back();
    arms_.back().run_cost += closed.run_cost + (closed.calls * call_cost);
  }

  std::uint64_t piece_cost_;
  std::vector<arm> arms_{arm{}};
  std::vector<piece> pieces_;
};

}  // namespace

piece_map::piece_map(const ir::function& f, piece_sizes sizes) : owner(f.size(), none) {
  std::uint64_t cost = 0;
  for (const ir::instruction& in : f.instructions) cost += compile_cost(in) + inlining_cost(in);
  if (cost <= sizes.largest_whole || !can_be_cut(f)) return;
  all = cutter{sizes.piece}.run(f);
  for (std::uint32_t n = 0; n < all.size(); ++n) {
    for (value v = all[n].first; v < all[n].end; ++v) {
      if (owner[v] != none) {
        v = all[owner[v]].end - 1;
        continue;
      }
      owner[v] = n;
      all[n].leaves_out |= f[v].op == opcode::leave && f.operand(v, 0) < all[n].first;
    }
  }
}

}  // namespace kerjit::jit
