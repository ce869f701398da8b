// What only some targets can do in one instruction.
#pragma once

#include <cstdint>

namespace kerjit::ir {

/// The library traces each beside a portable equivalent, and chooses with `has_extension`. So a back end
/// needs to spell only those that its targets claim. Files store these numbers: add to the end.
enum class extension : std::uint8_t {
  permute_bytes,  ///< (low, high, selector): byte n is the one of the eight that the selector's nibble n
                  ///< names.
  dot_u8_u8,      ///< (a, b, sum): adds the products of their four pairs of bytes.
  dot_u8_i8,
  dot_i8_u8,
  dot_i8_i8,
  add_f16,  ///< These eight work on both halves of each word, and round once, to nearest.
  subtract_f16,
  multiply_f16,
  fma_f16,
  add_bf16,
  subtract_bf16,
  multiply_bf16,
  fma_bf16,
  match,  ///< The operation of this name. Those above are immediates of `subword`.
  prefetch,
  round_f16,  ///< (high, low): two floats' bits, rounded and packed. These four are `subword`'s too.
  round_bf16,
  round_e4m3,  ///< What is too large becomes the largest finite number.
  round_e5m2,
  dot_bf16,       ///< `subword` too. (a, b, a float's bits): adds the products of their two pairs, flushing
                  ///< subnormals.
  mask_and_flip,  ///< And this: (a, b, c) gives `(a & b) ^ c`.
};

/// Its bit in a set of extensions.
constexpr std::uint32_t bit_of(extension which) { return 1U << static_cast<unsigned>(which); }

/// How many operands `subword` takes with this immediate; 0 if it is not one of its own.
constexpr std::uint32_t subword_arity(extension which) {
  using enum extension;
  switch (which) {
    case permute_bytes:
    case dot_u8_u8:
    case dot_u8_i8:
    case dot_i8_u8:
    case dot_i8_i8:
    case dot_bf16:
    case mask_and_flip:
    case fma_f16:
    case fma_bf16: return 3;
    case add_f16:
    case subtract_f16:
    case multiply_f16:
    case add_bf16:
    case subtract_bf16:
    case multiply_bf16:
    case round_f16:
    case round_bf16:
    case round_e4m3:
    case round_e5m2: return 2;
    case match:
    case prefetch: break;
  }
  return 0;
}

}  // namespace kerjit::ir
