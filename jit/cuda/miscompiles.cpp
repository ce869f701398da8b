#include "jit/cuda/miscompiles.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>

#include "support/words.hpp"

namespace kerjit::jit::cuda {
namespace {

using ir::opcode;
using ir::value;

/// An integer as a constant and a sum of multiples of earlier values, all modulo its type's range.
class linear_form {
 public:
  linear_form(const ir::function& f, value v)
      : f_{f},
        size_bytes_{ir::size_of(f[v].type)},
        ones_{~std::uint64_t{0} >> (64 - (8 * size_bytes_))},
        multiples_{{v, 1}} {}

  /// Replaces the latest value that is itself such a sum, if there is one.
  bool expand() {
    for (auto term = multiples_.end(); term != multiples_.begin();) {
      const auto [v, times] = *--term;
      if (!add_parts(v, times)) continue;
      multiples_.erase(v);
      return true;
    }
    return false;
  }

  [[nodiscard]] std::optional<value> negated() const {
    const bool is_negation =
        multiples_.size() == 1 && multiples_.begin()->second == ones_ && (constant_ & ones_) == 0;
    return is_negation ? std::optional{multiples_.begin()->first} : std::nullopt;
  }

 private:
  bool add_parts(value v, std::uint64_t times) {
    const opcode op = f_[v].op;
    if (f_[v].operand_count == 0) return false;
    const value left = f_.operand(v, 0);
    const std::uint64_t right =
        f_[v].operand_count == 2 ? f_.integer(f_.operand(v, 1)).value_or(0) & ones_ : 0;
    if (op == opcode::add || op == opcode::subtract) {
      add(left, times);
      add(f_.operand(v, 1), op == opcode::add ? times : -times);
    } else if (op == opcode::multiply && right != 0) {
      add(left, times * right);
    } else if (op == opcode::bit_xor && right == ones_) {
      add(left, -times);
      constant_ -= times;
    } else if (op == opcode::cast && ir::is_integer(f_[left].type) &&
               ir::size_of(f_[left].type) == size_bytes_) {
      add(left, times);
    } else {
      return false;
    }
    return true;
  }

  void add(value v, std::uint64_t times) {
    if (const auto known = f_.integer(v)) {
      constant_ += times * static_cast<std::uint64_t>(*known);
    } else if (const std::uint64_t sum = (multiples_[v] + times) & ones_; sum != 0) {
      multiples_[v] = sum;
    } else {
      multiples_.erase(v);
    }
  }

  const ir::function& f_;
  std::uint32_t size_bytes_;
  std::uint64_t ones_;
  std::map<value, std::uint64_t> multiples_;
  std::uint64_t constant_ = 0;
};

/// From sm_70 on, low word first.
using instruction = std::array<std::uint64_t, 2>;

/// Zeros past the end.
template <class T>
T read(std::string_view bytes, std::size_t offset) {
  T result{};
  if (offset < bytes.size()) bytes.copy(reinterpret_cast<char*>(&result), sizeof result, offset);
  return result;
}

bool is_negated_shift(const instruction& code) {
  constexpr std::uint64_t operation = 0x17f;  // Without the bit that tells ULEA from LEA.
  constexpr std::uint64_t lea = 0x011;
  constexpr std::uint64_t negated = 1U << 8;
  constexpr std::uint64_t sx32 = 1U << 9;
  constexpr std::uint64_t carries = 1U << 10;
  constexpr std::uint64_t high = 1U << 16;
  return (code[0] & operation) == lea &&
         (code[1] & (negated | sx32 | carries | high)) == (negated | sx32 | high);
}

bool is_clamp_with_test(const instruction& code) {
  constexpr std::uint64_t operation = 0x1ff;
  constexpr std::uint64_t vimnmx = 0x048;
  constexpr std::uint64_t relu = 1U << 12;
  constexpr std::uint64_t no_predicates = 0x3fU << 17;
  return (code[0] & operation) == vimnmx && (code[1] & relu) != 0 &&
         (code[1] & no_predicates) != no_predicates;
}

bool has_instruction(std::string_view cubin, bool (*is_it)(const instruction&)) {
  const auto file = read<Elf64_Ehdr>(cubin, 0);
  for (std::size_t n = 0; n < file.e_shnum; ++n) {
    const auto section = read<Elf64_Shdr>(cubin, file.e_shoff + (n * file.e_shentsize));
    if (section.sh_type != SHT_PROGBITS || (section.sh_flags & SHF_EXECINSTR) == 0) continue;
    for (std::size_t at = 0; at < section.sh_size; at += sizeof(instruction)) {
      if (is_it(read<instruction>(cubin, section.sh_offset + at))) return true;
    }
  }
  return false;
}

/// `instead(other operands, last operand)` gives the new instruction, or nothing to keep it.
std::string replace(std::string_view ptx, std::string_view mnemonic,
                    std::string (*instead)(std::string_view, std::string_view)) {
  std::string result;
  for (std::size_t at = ptx.find(mnemonic); at != std::string_view::npos; at = ptx.find(mnemonic)) {
    // The same letters also end the name of an atomic or a reduction.
    const bool is_whole = at == 0 || (ptx[at - 1] != '.' && ptx[at - 1] != 'v');
    result += ptx.substr(0, at);
    ptx.remove_prefix(at);
    const std::string_view old = ptx.substr(0, ptx.find_first_of(";\n"));
    const std::string_view operands = old.substr(mnemonic.size());
    const std::size_t comma = operands.rfind(',');
    const std::string fresh =
        is_whole && !operands.starts_with('.')
            ? instead(operands.substr(0, comma), support::trimmed(operands.substr(comma + 1)))
            : "";
    result += fresh.empty() ? old : fresh;
    ptx.remove_prefix(old.size());
  }
  return result += ptx;
}

}  // namespace

std::optional<value> negated_by(const ir::function& f, value v) {
  constexpr int most_steps = 5;
  if (!ir::is_integer(f[v].type)) return std::nullopt;
  linear_form sum{f, v};
  for (int step = 0; step < most_steps && sum.expand(); ++step) {
    if (const std::optional<value> x = sum.negated()) return x;
  }
  return std::nullopt;
}

bool has_negated_shift(std::string_view cubin) { return has_instruction(cubin, is_negated_shift); }
bool has_clamp_with_test(std::string_view cubin) { return has_instruction(cubin, is_clamp_with_test); }

std::string mend_ptx(std::string_view ptx) {
  const std::string shifted = replace(ptx, "shr.s32", [](std::string_view others, std::string_view count) {
    // The two agree on every count below 256.
    const bool is_small = !count.empty() && count.size() <= 2 &&
                          count.find_first_not_of("0123456789") == std::string_view::npos;
    return is_small ? fmt::format("bfe.s32{}, {}, 32", others, count) : "";
  });
  return replace(shifted, "max.s32", [](std::string_view others, std::string_view last) {
    return last == "0" && std::ranges::count(others, ',') == 1 ? fmt::format("cvt.sat.u32.s32{}", others)
                                                               : "";
  });
}

std::string source_of_ptx(std::string_view ptx) {
  // The text of an asm statement reaches ptxas unread, so it can end the function that it stands in.
  const std::string_view after_header = ptx.substr(ptx.find('\n', ptx.find("\n.address_size") + 1));
  return fmt::format("extern \"C\" __global__ void kj_before() {{ asm volatile({}); }}\n",
                     support::quote(fmt::format("ret; }}{}\n.entry kj_after() {{", after_header)));
}

}  // namespace kerjit::jit::cuda
