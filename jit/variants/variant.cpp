// Choosing a variant for a launch.
#include "jit/variants/variant.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "dsl/ir/reach.hpp"
#include "jit/analysis/intervals.hpp"
#include "jit/variants/canonical_kernel.hpp"
#include "jit/variants/item_layout.hpp"

namespace kerjit::jit {
namespace {

/// A narrower row would leave most threads with only some of their items.
constexpr std::int64_t min_threads_per_row = 128;

template <class T>
T read(std::span<const std::byte> arguments, std::size_t offset) {
  T result;
  std::memcpy(&result, arguments.data() + offset, sizeof result);
  return result;
}

bool is_small(const ir::metadata& kernel, const ir::launch_values& launch,
              std::span<const std::byte> arguments) {
  // Unsigned, so that a negative offset is large.
  std::uint64_t largest = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto offset = static_cast<std::uint64_t>(launch.global_offset[axis]);
    largest = std::max({largest, offset, offset + static_cast<std::uint64_t>(launch.global_size[axis])});
  }
  for (const ir::parameter& p : kernel.parameters) {
    if (p.kind != ir::parameter_kind::span && p.kind != ir::parameter_kind::mdspan) continue;
    // An mdspan may hold any number of elements, as each index is multiplied by its stride in 64 bits.
    const std::size_t first =
        p.kind == ir::parameter_kind::span ? offsetof(ir::span_argument, size) : sizeof(ir::span_argument);
    for (std::size_t at = first; at < p.size_bytes; at += sizeof(std::int64_t)) {
      const auto number = read<std::uint64_t>(arguments, p.offset + at);
      largest = std::max(largest, std::min(number, -number));
    }
  }
  return largest <= small_limit;
}

void note_strides(std::span<const mdspan_layout> mdspans, std::span<const std::byte> arguments,
                  launch_facts& facts) {
  unsigned all = 0;
  unsigned not_unit = 0;
  unsigned not_equal = 0;
  for (const mdspan_layout& m : mdspans) {
    all |= m.bit;
    if (read<std::int64_t>(arguments, m.offset_of(m.rank - 1)) != 1) not_unit |= m.bit;
    if (m.model_offset == 0 || std::memcmp(&arguments[m.strides_offset], &arguments[m.model_offset],
                                           sizeof(std::int64_t) * m.rank) != 0)
      not_equal |= m.bit;
  }
  facts.unit_strides = static_cast<std::uint8_t>(all & ~not_unit);
  facts.equal_strides = static_cast<std::uint8_t>(all & ~not_equal);
}

bool are_disjoint(const ir::metadata& kernel, std::span<const std::byte> arguments) {
  for (const ir::parameter& written : kernel.parameters) {
    if (!written.written || written.no_alias) continue;
    const auto a = ir::reach_of(read<ir::span_argument>(arguments, written.offset), written.element_bytes);
    for (const ir::parameter& other : kernel.parameters) {
      if (&other == &written || !(other.read || other.written) || other.no_alias) continue;
      const auto b = ir::reach_of(read<ir::span_argument>(arguments, other.offset), other.element_bytes);
      if (!a || !b || a->meets(*b)) return false;
    }
  }
  return true;
}

/// How far past a boundary of the wide accesses item 0 lies, if that is the same in every stream; else -1.
std::int64_t common_skew(const canonical_kernel& kernel, std::span<const std::byte> arguments) {
  std::int64_t skew = -1;
  for (const std::uint32_t stream : kernel.choices.streams) {
    const ir::parameter& p = kernel.function.metadata.parameters[stream];
    const auto address = read<std::uint64_t>(arguments, p.offset);
    const auto own = static_cast<std::int64_t>((address >> std::countr_zero(p.element_bytes)) &
                                               (kernel.choices.items_per_thread - 1));
    if ((address & (p.element_bytes - 1)) != 0 || (skew >= 0 && own != skew)) return -1;
    skew = own;
  }
  return skew;
}

}  // namespace

chosen_facts choose_facts(const canonical_kernel& kernel, const target& for_target,
                          std::span<const std::byte> arguments) {
  const ir::metadata& metadata = kernel.function.metadata;
  const auto launch = read<ir::launch_values>(arguments, 0);
  launch_facts facts;
  facts.small = is_small(metadata, launch, arguments);
  facts.has_offset = facts.small && launch.global_offset != std::array<std::int64_t, 3>{};
  note_strides(kernel.choices.mdspans, arguments, facts);
  facts.disjoint = facts.small && kernel.choices.gains_from_disjoint && are_disjoint(metadata, arguments);
  std::int64_t skew = -1;
  if (facts.small && kernel.choices.items_per_thread > 1 && for_target.has().item_threads) {
    // A stream may be indexed with the offset or without it.
    if (launch.global_offset[0] % kernel.choices.items_per_thread == 0) skew = common_skew(kernel, arguments);
    const bool has_long_rows =
        metadata.rank == 1 || launch.global_size[0] >= min_threads_per_row * kernel.choices.items_per_thread;
    if (has_long_rows) facts.coarsening = skew >= 0 ? coarsening::packed : coarsening::spread;
  }
  return {facts, static_cast<std::uint16_t>(std::max<std::int64_t>(skew, 0))};
}

std::int64_t threads_needed(const canonical_kernel& kernel, const launch_facts& facts,
                            const ir::launch_values& values) {
  if (facts.coarsening == coarsening::none) return values.global_size[0];
  const std::int64_t stretch = item_distance(facts.coarsening) * kernel.choices.items_per_thread;
  return ir::divide_up(values.global_size[0] + values.skew, stretch) * item_distance(facts.coarsening);
}

std::string describe(const launch_facts& facts) {
  std::string text;
  const auto add = [&](bool holds, std::string_view fact) {
    if (holds) text += fmt::format("{}{}", text.empty() ? "" : ", ", fact);
  };
  add(facts.small, "small");
  add(facts.has_offset, "offset");
  add(facts.unit_strides != 0, fmt::format("unit strides {:#b}", facts.unit_strides));
  add(facts.equal_strides != 0, fmt::format("equal strides {:#b}", facts.equal_strides));
  add(facts.disjoint, "disjoint");
  add(facts.coarsening == coarsening::packed, "packed");
  add(facts.coarsening == coarsening::spread, "spread");
  add(facts.folded_grid, "folded grid");
  add(facts.local_size[0] != 0,
      fmt::format("groups of {}x{}x{}", facts.local_size[2], facts.local_size[1], facts.local_size[0]));
  return text.empty() ? "general" : text;
}

}  // namespace kerjit::jit
