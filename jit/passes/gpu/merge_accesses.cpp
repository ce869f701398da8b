#include <algorithm>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/gpu/neighbours.hpp"
#include "jit/passes/gpu/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

/// A wide access moves one, two or four words: elements, or 32 bits' worth of narrower ones.
class wide_access {
 public:
  wide_access(ir::rewriter& out, const neighbours& group)
      : out_{out},
        f_{*out.original},
        group_{group},
        word_bytes_{std::min(std::max(group.element_bytes, 4U), group.size_bytes)},
        address_{out.offset_bytes(out.became[group.base], group.start)},
        how_{f_[group.members.front().access].as<ir::access>()} {
    how_.alignment = static_cast<std::uint16_t>(group.size_bytes);
    how_.count = static_cast<std::uint8_t>(group.size_bytes / word_bytes_);
  }

  void load() {
    const ir::type word = word_type(f_[group_.members.front().access].type);
    const value all = out_.emit(opcode::load, word, {address_}, ir::encode(how_));
    for (const auto& [access, offset] : group_.members) {
      value bits = how_.count == 1 ? all : out_.emit(opcode::extract, word, {all}, offset / word_bytes_);
      if (is_packed()) {
        bits = out_.apply_number(opcode::shift_right, out_.cast(ir::type::u32, bits), shift_of(offset));
        bits = out_.cast(ir::unsigned_of_size(group_.element_bytes), bits);
      }
      out_.became[access] = f_[access].type == ir::type::boolean ? out_.cast(ir::type::boolean, bits)
                                                                 : out_.bit_cast(f_[access].type, bits);
    }
  }

  void store() {
    const ir::type word = word_type(f_[f_.operand(group_.members.front().access, 1)].type);
    std::vector<value> operands{address_};
    for (const auto& [access, offset] : group_.members) {
      const value stored = out_.operand(access, 1);
      if (!is_packed()) {
        operands.push_back(out_.bit_cast(word, stored));
        continue;
      }
      if (offset % word_bytes_ == 0) operands.push_back(out_.number(ir::type::u32, 0));
      const value bits =
          out_.cast(ir::type::u32, out_.bit_cast(ir::unsigned_of_size(group_.element_bytes), stored));
      operands.back() = out_.apply(opcode::bit_or, operands.back(),
                                   out_.apply_number(opcode::shift_left, bits, shift_of(offset)));
    }
    operands.back() = out_.cast(word, operands.back());
    out_.emit(opcode::store, ir::type::none, operands, ir::encode(how_));
  }

 private:
  [[nodiscard]] bool is_packed() const { return word_bytes_ > group_.element_bytes; }
  [[nodiscard]] std::int64_t shift_of(std::uint32_t offset) const {
    return std::int64_t{8} * (offset % word_bytes_);
  }
  [[nodiscard]] ir::type word_type(ir::type element) const {
    return group_.element_bytes < 4 ? ir::unsigned_of_size(word_bytes_) : element;
  }

  ir::rewriter& out_;
  const ir::function& f_;
  const neighbours& group_;
  std::uint32_t word_bytes_;
  value address_;
  ir::access how_;
};

}  // namespace

ir::function merge_accesses(const ir::function& f, bool disjoint) {
  const std::vector<neighbours> groups = find_neighbours(f, disjoint);
  std::vector<const neighbours*> happens_at(f.size());
  std::vector<bool> is_merged(f.size());
  for (const neighbours& group : groups) {
    const auto [first, last] = std::ranges::minmax(group.members, {}, &neighbours::member::access);
    happens_at[(f[first.access].op == opcode::load ? first : last).access] = &group;
    for (const neighbours::member& each : group.members) is_merged[each.access] = true;
  }
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    if (happens_at[v] != nullptr) {
      wide_access wide{out, *happens_at[v]};
      f[v].op == opcode::load ? wide.load() : wide.store();
    }
    return is_merged[v] ? out.became[v] : out.copy(v);
  });
}

}  // namespace kerjit::jit::passes
