#include "jit/passes/tiles/gpu/sources.hpp"

#include <algorithm>
#include <bit>

#include "jit/analysis/fixed_point.hpp"

namespace kerjit::jit::tiles::gpu {
namespace {

using ir::opcode;
using ir::value;

/// No access needs more, and every integer type has them.
constexpr int most_bits = 8;

int zero_bits_of(const ir::function& f, value v, const std::vector<int>& known) {
  const opcode op = f[v].op;
  const auto of = [&](std::size_t n) { return known[f.operand(v, n)]; };
  if (!ir::is_integer(f[v].type)) return 0;
  if (op == opcode::constant) return std::countr_zero(f[v].immediate);
  if (op == opcode::variable) return known[v];
  if (op == opcode::read || op == opcode::cast || op == opcode::negate || op == opcode::abs) return of(0);
  if (op == opcode::add || op == opcode::subtract || op == opcode::min || op == opcode::max ||
      op == opcode::modulo || op == opcode::bit_or || op == opcode::bit_xor)
    return std::min(of(0), of(1));
  if (op == opcode::select) return std::min(of(1), of(2));
  if (op == opcode::multiply) return of(0) + of(1);
  if (op == opcode::bit_and) return std::max(of(0), of(1));
  if (op != opcode::shift_left) return 0;
  return of(0) +
         static_cast<int>(std::clamp<std::int64_t>(f.integer(f.operand(v, 1)).value_or(0), 0, most_bits));
}

}  // namespace

sources::sources(const ir::function& f, const launch_facts& facts)
    : f_{f}, facts_{facts}, arrays_{find_mdspans(f.metadata)}, zero_bits_(f.size(), most_bits) {
  solve(f, [&](value v) {
    const bool writes = f[v].op == opcode::write;
    int& bits = zero_bits_[writes ? f.operand(v, 0) : v];
    const int fewer = writes ? zero_bits_[f.operand(v, 1)] : zero_bits_of(f, v, zero_bits_);
    if (fewer >= bits) return news::none;
    bits = fewer;
    return writes ? news::earlier : news::result;
  });
}

bool sources::starts_at_multiple(const tile_access& access, int count) const {
  return 1 << zero_bits_[access.columns().position] >= count;
}

bool sources::has_odd_rows(std::int32_t parameter) const {
  const auto array =
      std::ranges::find(arrays_, static_cast<std::uint32_t>(parameter), &mdspan_layout::parameter);
  return facts_.small && array != arrays_.end() && (facts_.aligned_starts & array->bit) == 0;
}

std::uint32_t sources::unit_dimension(const mdspan_layout& array) const {
  return array.rank - ((facts_.column_major & array.bit) != 0 ? 2 : 1);
}

std::optional<std::uint32_t> sources::dimension_with(const mdspan_layout& array, value extent) const {
  const std::uint64_t first = array.strides_offset - (sizeof(std::int64_t) * array.rank);
  const std::uint64_t d = (f_[extent].immediate - first) / sizeof(std::int64_t);
  if (f_[extent].op != opcode::argument || d >= array.rank) return std::nullopt;
  return static_cast<std::uint32_t>(d);
}

bool sources::is_stride(const mdspan_layout& array, std::uint32_t dimension, value v) const {
  if (dimension == unit_dimension(array)) return f_.integer(v) == 1;
  // `fix_strides` reads it through 32 bits.
  while (f_[v].op == opcode::cast && ir::is_signed(f_[v].type) && ir::size_of(f_[v].type) >= 4)
    v = f_.operand(v, 0);
  return f_[v].op == opcode::argument && f_[v].immediate == array.offset_of(dimension);
}

/// An index in a slice is an address that carries its bound, and one that steps by its stride.
bool sources::add_dropped(const mdspan_layout& array, value base, aligned_source& found) const {
  const ir::parameter& parameter = f_.metadata.parameters[array.parameter];
  while (f_[base].op == opcode::address) {
    const bool steps = f_[base].operand_count == 2 && f_[base].immediate == parameter.element_bytes;
    const value carrier = steps ? f_.operand(base, 0) : base;
    if (f_[carrier].op != opcode::address || f_[carrier].operand_count != 3 || f_[carrier].immediate != 0)
      return false;
    const value index = f_.operand(carrier, 1);
    const std::optional<std::uint32_t> d = dimension_with(array, f_.operand(carrier, 2));
    if (!d) return false;
    const value step = f_.operand(base, 1);
    const auto is_product = [&](std::size_t side) {
      return f_[step].op == opcode::multiply && f_.operand(step, side) == index &&
             is_stride(array, *d, f_.operand(step, 1 - side));
    };
    const bool agrees =
        steps ? is_product(0) || is_product(1) || (f_.integer(index) == 1 && is_stride(array, *d, step))
              : f_.integer(index) == 0;
    if (!agrees) return false;
    found.dimensions.push_back(*d);
    found.positions.push_back(index);
    base = f_.operand(carrier, 0);
  }
  return f_[base].op == opcode::argument && f_[base].immediate == parameter.offset;
}

std::optional<aligned_source> sources::of(const tile_access& access) const {
  const auto holds_it = [&](const mdspan_layout& array) {
    return dimension_with(array, access.columns().extent) == unit_dimension(array);
  };
  const auto array = std::ranges::find_if(arrays_, holds_it);
  if (array == arrays_.end() || (facts_.aligned_starts & array->bit) == 0 ||
      f_.metadata.parameters[array->parameter].element_bytes != ir::size_of(access.element))
    return std::nullopt;

  aligned_source found{array->parameter, {}, {}, (facts_.aligned_ends & array->bit) != 0};
  for (const tile_access::dimension& each : std::views::reverse(access.dimensions)) {
    const bool is_only_row = &each == &access.rows() && access.shape.rows == 1 &&
                             f_.integer(each.extent) == 1 && f_.integer(each.position) == 0;
    if (is_only_row) continue;
    const std::optional<std::uint32_t> d = dimension_with(*array, each.extent);
    if (!d || !is_stride(*array, *d, each.stride)) return std::nullopt;
    found.dimensions.push_back(*d);
    found.positions.push_back(each.position);
  }
  if (!add_dropped(*array, access.base, found) ||
      !std::ranges::is_permutation(found.dimensions, std::views::iota(0U, array->rank)))
    return std::nullopt;
  return found;
}

}  // namespace kerjit::jit::tiles::gpu
