// The functions that are one instruction on some targets, and a few on the rest.
#include "dsl/library/extensions.hpp"

#include <kerjit/dsl/bits.hpp>
#include <kerjit/dsl/math.hpp>
#include <kerjit/dsl/ptx.hpp>
#include <kerjit/dsl/tile_algorithms.hpp>

#include <array>
#include <vector>

namespace kerjit {
namespace {

using detail::handle;
using ir::extension;
using ir::opcode;
using u32 = std::uint32_t;

/// One instruction where the target has it, and `portable` elsewhere. Traces no statement.
var<u32> subword_or(const var<u32>& portable, extension which, const std::vector<var<u32>>& words) {
  std::vector<handle> operands;
  for (const var<u32>& word : words) operands.push_back(word.node);
  const var<u32> direct{detail::emit(opcode::subword, ir::type::u32, {operands.data(), operands.size()},
                                     static_cast<std::uint64_t>(which))};
  return where(detail::target_has(which), direct, portable);
}

extension extension_for_pairs(opcode op, ir::type lane) {
  const bool is_half = lane == ir::type::f16;
  if (op == opcode::add) return is_half ? extension::add_f16 : extension::add_bf16;
  if (op == opcode::subtract) return is_half ? extension::subtract_f16 : extension::subtract_bf16;
  if (op == opcode::multiply) return is_half ? extension::multiply_f16 : extension::multiply_bf16;
  return is_half ? extension::fma_f16 : extension::fma_bf16;
}

var<u32> byte_of(const var<u32>& word, int n, bool is_signed) {
  const var<u32> shifted = word >> (8 * n);
  return is_signed ? cast<u32>(cast<std::int8_t>(shifted)) : shifted & 0xffU;
}

}  // namespace

void prefetch(const ptr<const void>& element, detail::site where) {
  detail::locate(where);
  KJ_IF (detail::target_has(extension::prefetch))
    detail::emit(opcode::prefetch, ir::type::none,
                 {detail::emit(opcode::bit_cast, ir::type::u64, {element.node})});
}

var<u32> byte_permute(const var<u32>& low, const var<u32>& high, const var<u32>& selector) {
  const var<std::uint64_t> both = cast<std::uint64_t>(high) << 32 | low;
  var<u32> portable;
  for (int n = 0; n < 4; ++n)
    portable |= (cast<u32>(both >> (8 * (selector >> (4 * n) & 7))) & 0xffU) << (8 * n);
  return subword_or(portable, extension::permute_bytes, {low, high, selector & 0x7777U});
}

namespace detail {

var<u32> mask_and_flip(const var<u32>& x, u32 mask, u32 flips) {
  return subword_or((x & mask) ^ flips, extension::mask_and_flip, {x, mask, flips});
}

var<bool> target_has(extension which) {
  return var<bool>{emit(opcode::has_extension, ir::type::boolean, {}, static_cast<std::uint64_t>(which))};
}

handle dp4a(const var<u32>& a, bool a_is_signed, const var<u32>& b, bool b_is_signed, const var<u32>& sum) {
  var<u32> portable = sum;
  for (int n = 0; n < 4; ++n) portable += byte_of(a, n, a_is_signed) * byte_of(b, n, b_is_signed);
  const extension with_signed_a = b_is_signed ? extension::dot_i8_i8 : extension::dot_i8_u8;
  const extension with_unsigned_a = b_is_signed ? extension::dot_u8_i8 : extension::dot_u8_u8;
  return subword_or(portable, a_is_signed ? with_signed_a : with_unsigned_a, {a, b, sum}).node;
}

handle fused_bfloat16(std::initializer_list<handle> operands) {
  std::vector<var<double>> x;
  std::vector<var<u32>> words;
  for (const handle operand : operands) {
    const var<bfloat16> narrow{convert(ir::type::bf16, operand)};
    x.emplace_back(narrow);
    words.emplace_back(bit_cast<std::uint16_t>(narrow));
  }
  // The product is exact. It may be a tie, which an addend too small to change a double must still break.
  const var<double> product = x[0] * x[1];
  const var<double> sum = fma(x[0], x[1], x[2]);
  const var<double> nudged = product * (1 + copysign(0x1p-40, product * x[2]));
  const var<bfloat16> rounded = where(sum == product && x[2] != 0 && isfinite(sum), nudged, sum);
  const var<u32> bits = subword_or(bit_cast<std::uint16_t>(rounded), extension::fma_bf16, words);
  return bit_cast<bfloat16>(cast<std::uint16_t>(bits)).node;
}

void compute_pair(opcode op, ir::type type, list<handle> lanes) {
  const auto packed = [](const handle* pair) {
    handle word;
    repack({pair, 2}, ir::type::u32, {&word, 1});
    return var<u32>{word};
  };
  std::array<handle, 2> separate;
  for (std::size_t n = 0; n < 2; ++n) {
    const handle* x = lanes.first + n;
    separate.at(n) =
        op == opcode::fma ? compute(op, type, {x[0], x[2], x[4]}) : compute(op, type, {x[0], x[2]});
  }
  std::vector<var<u32>> words;
  for (std::size_t n = 0; n < lanes.size; n += 2) words.push_back(packed(lanes.first + n));
  const var<u32> result = subword_or(packed(separate.data()), extension_for_pairs(op, type), words);
  repack({&result.node, 1}, type, {lanes.first, 2});
}

}  // namespace detail
}  // namespace kerjit
