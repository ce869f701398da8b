#include <algorithm>
#include <map>
#include <unordered_map>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/gpu/crossings.hpp"
#include "jit/passes/gpu/passes.hpp"

namespace kerjit::jit::passes {
namespace {

using ir::opcode;
using ir::type;
using ir::value;

/// Unasked, NVRTC unrolls each loop, which triples its time.
constexpr std::ptrdiff_t most_unrolled_loops = 500;

/// A leaf works on copies of what crosses into it, which can be in registers. It fetches each just before the
/// first statement that needs it, and stores a variable after the last one that writes it. Other code uses
/// the frame directly.
class outliner {
 public:
  outliner(const ir::function& f, const piece_map& pieces)
      : f_{f}, pieces_{pieces}, regions_{f}, crossing_{f, pieces}, out_{f}, base_(f.size(), ir::no_value) {}

  ir::function run() && {
    emit_fixed_values();
    for (const value v : f_.values()) {
      out_.location = f_[v].location;
      const std::uint32_t owner = pieces_.owner[v];
      if (owner != piece_map::none && pieces_.all[owner].first == v) open(pieces_.all[owner]);
      if (leaf_ != nullptr && v >= statement_.second) begin_statement(v);
      rewrite(v);
      if (leaf_ != nullptr && v + 1 == statement_.second && !ir::is_exit(f_[v].op)) end_statement();
      if (owner != piece_map::none && pieces_.all[owner].end == v + 1) close();
    }
    return std::move(out_.result);
  }

 private:
  void emit_fixed_values() {
    for (const value v : f_.values()) {
      const opcode op = f_[v].op;
      out_.location = f_[v].location;
      if (is_fixed(f_[v])) base_[v] = out_.copy(v);
      if (op == opcode::constant) base_[v] = ir::no_value;
      if (op == opcode::address || op == opcode::assume_aligned) base_[v] = base_[f_.operand(v, 0)];
      if (op == opcode::extract) extracts_.emplace(f_.operand(v, 0), v);
    }
    frame_ = out_.emit(opcode::private_memory, type::pointer,
                       {out_.number(type::i64, std::max(crossing_.frame_bytes, 1U))}, 16);
  }

  void open(const piece& next) {
    out_.emit(opcode::block, type::none, {}, piece_marker);
    if (!next.is_leaf) return;
    leaf_ = &next;
    for (value v = next.first; v < next.end; ++v) {
      if (f_[v].op == opcode::write) last_write_[f_.operand(v, 0)] = v;
    }
  }

  void close() {
    out_.close();
    leaf_ = nullptr;
    copies_.clear();
    last_write_.clear();
  }

  void begin_statement(value first) {
    statement_ = {first, (ir::opens_region(f_[first].op) ? regions_.end[first] : first) + 1};
    for (value user = first; user < statement_.second; ++user) {
      if (f_[user].op == opcode::extract) continue;
      for (const value v : f_.operands(user)) {
        if (!comes_from_outside(v, user) || copies_.contains(v)) continue;
        copies_[v] = f_[v].op == opcode::variable ? out_.variable(fetch(v)) : fetch(v);
      }
    }
  }

  void end_statement() {
    for (value v = statement_.first; v < statement_.second && !leaf_->leaves_out; ++v) {
      if (f_[v].op != opcode::write) continue;
      const value variable = f_.operand(v, 0);
      if (crossing_.crosses(variable) && last_write_[variable] == v) put(variable, out_.read(operand(v, 0)));
    }
  }

  void rewrite(value v) {
    const ir::instruction& in = f_[v];
    if (is_fixed(in) || is_fixed_address(f_, v) || in.op == opcode::extract) return;
    const bool names_variable = in.op == opcode::read || in.op == opcode::write;
    const value variable = names_variable ? f_.operand(v, 0) : v;
    const bool crosses = f_[variable].op == opcode::variable && crossing_.crosses(variable);
    if (crosses && in.op == opcode::write && (leaf_ == nullptr || leaf_->leaves_out))
      put(variable, operand(v, 1));
    if (crosses && leaf_ == nullptr) {
      if (in.op == opcode::read) define(v, fetch(variable));
      return;
    }
    std::vector<value> operands;
    for (std::size_t n = 0; n < in.operand_count; ++n) operands.push_back(operand(v, n));
    if (in.op == opcode::loop && operands.empty() && keeps_loops_rolled_)
      operands.push_back(out_.number(type::i32, 1));
    define(v, out_.emit(in.op, in.type, operands, in.immediate));
    for (auto [each, end] = extracts_.equal_range(v); each != end; ++each)
      define(each->second, out_.copy(each->second));
  }

  void define(value v, value made) {
    out_.became[v] = made;
    if (crossing_.crosses(v) && f_[v].op != opcode::variable) put(v, made);
  }

  [[nodiscard]] bool comes_from_outside(value v, value user) const {
    return crossing_.crosses(v) && pieces_.owner[birth_of(f_, v)] != pieces_.owner[user];
  }

  value operand(value user, std::size_t n) {
    const value v = f_.operand(user, n);
    if (is_fixed_address(f_, v)) return out_.copy(v);
    if (!comes_from_outside(v, user)) return out_.became[v];
    return leaf_ != nullptr ? copies_.at(v) : fetch(v);
  }

  // An address crosses as its distance from its base, so that NVRTC still knows which memory it is in.
  void put(value v, value contents) {
    if (base_[v] != ir::no_value) {
      const value base = out_.bit_cast(type::i64, base_[v]);
      contents = out_.apply(opcode::subtract, out_.bit_cast(type::i64, contents), base);
    }
    out_.emit(opcode::store, type::none, {out_.offset_bytes(frame_, crossing_.slot[v]), contents},
              access_to(v));
  }

  value fetch(value v) {
    const bool is_distance = base_[v] != ir::no_value;
    const value contents = out_.emit(opcode::load, is_distance ? type::i64 : f_[v].type,
                                     {out_.offset_bytes(frame_, crossing_.slot[v])}, access_to(v));
    return is_distance ? out_.emit(opcode::address, type::pointer, {base_[v], contents}, 1) : contents;
  }

  [[nodiscard]] std::uint64_t access_to(value v) const {
    return ir::encode(ir::access{.alignment = static_cast<std::uint16_t>(ir::size_of(f_[v].type))});
  }

  const ir::function& f_;
  const piece_map& pieces_;
  ir::region_map regions_;
  crossings crossing_;
  ir::rewriter out_;
  std::vector<value> base_;  ///< In the result, the fixed pointer that an address derives from.
  std::multimap<value, value> extracts_;
  bool keeps_loops_rolled_ =
      std::ranges::count(f_.instructions, opcode::loop, &ir::instruction::op) > most_unrolled_loops;
  value frame_ = ir::no_value;

  const piece* leaf_ = nullptr;
  std::pair<value, value> statement_;  ///< The leaf's outermost statement that is being rewritten.
  std::unordered_map<value, value> copies_;
  std::unordered_map<value, value> last_write_;
};

}  // namespace

ir::function cut_into_pieces(ir::function f, piece_sizes sizes) {
  const piece_map pieces{f, sizes};
  return pieces.all.empty() ? std::move(f) : outliner{f, pieces}.run();
}

}  // namespace kerjit::jit::passes
