// The scalar operations of the operation table and the casts, on scalars or on whole vectors.
//
// No operand makes one trap or gives poison, since inactive lanes hold anything.
#pragma once

#include <cstdint>
#include <span>

#include "jit/cpu/llvm/operations/code.hpp"

namespace kerjit::jit::cpu {

/// Spelled by the table's `cpu_*` columns. The operands have one type.
term scalar_operation(ir::opcode op, ir::type operand_type, std::span<const term> operands,
                      bool may_approximate = false);

/// `ir::extension::dot_bf16`, which makes its function need AVX512_BF16.
term dot_bfloat16(std::span<const term> words);

enum class byte_range : std::uint8_t { signed_bytes, unsigned_bytes, below_128 };

/// `ir::extension::dot_u8_u8` and its kin, from AVX2 on.
term dot_bytes(std::span<const term> words, byte_range first, byte_range second);

term cast(term value, ir::type from, ir::type to);
term bit_cast(term value, ir::type to);

}  // namespace kerjit::jit::cpu
