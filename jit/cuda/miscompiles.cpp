#include "jit/cuda/miscompiles.hpp"

#include <elf.h>

#include <array>
#include <cstdint>

namespace kerjit::jit::cuda {
namespace {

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

}  // namespace

bool has_negated_shift(std::string_view cubin) {
  const auto file = read<Elf64_Ehdr>(cubin, 0);
  for (std::size_t n = 0; n < file.e_shnum; ++n) {
    const auto section = read<Elf64_Shdr>(cubin, file.e_shoff + (n * file.e_shentsize));
    if (section.sh_type != SHT_PROGBITS || (section.sh_flags & SHF_EXECINSTR) == 0) continue;
    for (std::size_t at = 0; at < section.sh_size; at += sizeof(instruction)) {
      if (is_negated_shift(read<instruction>(cubin, section.sh_offset + at))) return true;
    }
  }
  return false;
}

}  // namespace kerjit::jit::cuda
