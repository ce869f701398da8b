#include "jit/variants/choose_variant.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

#include "dsl/ir/reach.hpp"
#include "jit/analysis/intervals.hpp"
#include "jit/variants/item_layout.hpp"

namespace kerjit::jit {
namespace {

/// A narrower row would leave most threads with only some of their items.
constexpr std::int64_t min_threads_per_row = 128;

/// With fewer items, threads that walk would leave part of a GPU idle.
constexpr std::int64_t fewest_walked_items = 1 << 20;
/// Along a shorter axis, too many threads would have only some of their items. Along a longer one, the grid
/// may be folded.
constexpr std::int64_t shortest_walked_axis = 24;
constexpr std::int64_t longest_walked_axis = 65'535;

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

/// In place of equal strides, which would buy a tile kernel nothing.
void note_tile_layouts(const canonical_kernel& kernel, std::span<const std::byte> arguments,
                       launch_facts& facts) {
  constexpr std::int64_t chunk_bytes = 16;
  const bool has_several_rows =
      kernel.choices.product_types != 0 && read<ir::launch_values>(arguments, 0).global_size[1] > 1;
  unsigned all = 0;
  unsigned not_columns = 0;
  unsigned not_starts = facts.small ? 0 : ~0U;
  unsigned not_ends = 0;
  for (const mdspan_layout& m : kernel.choices.mdspans) {
    const ir::parameter& p = kernel.function.metadata.parameters[m.parameter];
    const auto stride = [&](std::size_t d) { return read<std::int64_t>(arguments, m.offset_of(d)); };
    const auto extent = [&](std::size_t d) {
      return read<std::int64_t>(arguments, m.offset_of(d) - (8UL * m.rank));
    };
    const auto is_whole_chunks = [&](std::int64_t count) {
      return count > 0 && count % chunk_bytes * p.element_bytes % chunk_bytes == 0;
    };
    const bool is_column_major = m.rank > 1 && stride(m.rank - 1) != 1 && stride(m.rank - 2) == 1;
    const std::size_t unit = m.rank - (is_column_major ? 2 : 1);
    std::uint64_t steps = read<std::uint64_t>(arguments, p.offset);
    for (std::size_t d = 0; d < m.rank; ++d)
      steps |= d == unit ? 0 : static_cast<std::uint64_t>(stride(d)) * p.element_bytes;
    if (m.rank > 1 && !p.written && steps % (2 * chunk_bytes) == chunk_bytes && has_several_rows)
      facts.tile_hints |= splits_sectors;
    bool starts_well = stride(unit) == 1 && read<std::uint64_t>(arguments, p.offset) % chunk_bytes == 0;
    for (std::size_t d = 0; d < m.rank; ++d)
      starts_well &= extent(d) > 0 && (d == unit || extent(d) == 1 || is_whole_chunks(stride(d)));
    all |= m.bit;
    if (!is_column_major) not_columns |= m.bit;
    if (!starts_well) not_starts |= m.bit;
    if (!is_whole_chunks(extent(unit))) not_ends |= m.bit;
  }
  facts.equal_strides = 0;
  facts.column_major = static_cast<std::uint8_t>(all & ~not_columns);
  // Arrays past the eighth share a bit, and may lie either way.
  facts.aligned_starts = static_cast<std::uint8_t>((facts.unit_strides | facts.column_major) & ~not_starts);
  facts.aligned_ends = static_cast<std::uint8_t>(facts.aligned_starts & ~not_ends);
}

bool are_disjoint(const ir::metadata& kernel, std::span<const std::byte> arguments) {
  struct used_memory {
    ir::byte_range bytes;
    bool is_written;
  };
  boost::container::small_vector<used_memory, 32> earlier;
  for (const ir::parameter& each : kernel.parameters) {
    if (!(each.read || each.written) || each.no_alias) continue;
    const ir::byte_range own =
        ir::reach_of(read<ir::span_argument>(arguments, each.offset), each.element_bytes)
            .value_or(ir::byte_range{0, UINT64_MAX});
    for (const used_memory& other : earlier) {
      if ((each.written || other.is_written) && own.meets(other.bytes)) return false;
    }
    earlier.push_back({own, each.written});
  }
  return true;
}

coarsening walk_for(const std::array<std::int64_t, 3>& items) {
  if (items[1] < shortest_walked_axis || std::max(items[1], items[2]) > longest_walked_axis ||
      items[0] * items[1] * items[2] < fewest_walked_items)
    return coarsening::none;
  return items[2] < shortest_walked_axis ? coarsening::rows : coarsening::planes;
}

/// Groups start in order, and a stencil finds its earlier planes in the cache only if those are small. So
/// large ones are cut into so many bands of rows, each of which is swept through all planes before the next.
std::int64_t bands_for(const canonical_kernel& kernel, const std::array<std::int64_t, 3>& items) {
  constexpr std::int64_t most_band_bytes = 3'200'000;
  constexpr std::int64_t fewest_rows = 32;
  if (!kernel.choices.reloads) return 1;
  std::int64_t row_bytes = 0;
  for (const mdspan_layout& m : kernel.choices.mdspans)
    row_bytes += items[0] * kernel.function.metadata.parameters[m.parameter].element_bytes;
  return ir::divide_up(items[1], std::max(fewest_rows, most_band_bytes / row_bytes));
}

bool are_rows_aligned(const canonical_kernel& kernel, const ir::launch_values& launch,
                      std::span<const std::byte> arguments) {
  auto starts = static_cast<std::uint64_t>(launch.global_size[0] | launch.global_offset[0]);
  for (const mdspan_layout& m : kernel.choices.mdspans) {
    const ir::parameter& p = kernel.function.metadata.parameters[m.parameter];
    if (read<std::uint64_t>(arguments, p.offset) %
                (std::uint64_t{kernel.choices.row_pack} * p.element_bytes) !=
            0 ||
        read<std::int64_t>(arguments, m.offset_of(m.rank - 1)) != 1)
      return false;
    for (std::size_t d = 0; d + 1 < m.rank; ++d) starts |= read<std::uint64_t>(arguments, m.offset_of(d));
  }
  return starts % kernel.choices.row_pack == 0;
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

bool has_dense_rows(const variant_choices& choices, const launch_facts& facts) {
  return std::ranges::all_of(choices.mdspans,
                             [&](const mdspan_layout& m) { return (facts.unit_strides & m.bit) != 0; });
}

/// Sets how threads share the items of a `small` launch, and returns its `common_skew`.
std::int64_t share_threads(const canonical_kernel& kernel, const ir::launch_values& launch,
                           std::span<const std::byte> arguments, launch_facts& facts) {
  const variant_choices& choices = kernel.choices;
  const bool has_long_rows = choices.items_per_thread > 1 &&
                             (kernel.function.metadata.rank == 1 ||
                              launch.global_size[0] >= min_threads_per_row * choices.items_per_thread);
  if (const coarsening walk = choices.may_walk ? walk_for(launch.global_size) : coarsening::none;
      walks(walk)) {
    facts.aligned_rows = choices.row_pack > 1 && are_rows_aligned(kernel, launch, arguments);
    // With no loads to share or to widen, a warp does best on one stretch of a row.
    const bool only_streams =
        !choices.reloads && !facts.aligned_rows && has_long_rows && has_dense_rows(choices, facts);
    facts.coarsening = only_streams ? coarsening::spread : walk;
    return -1;
  }
  if (!has_long_rows) return -1;
  // A stream may be indexed with the offset or without it.
  const std::int64_t skew =
      launch.global_offset[0] % choices.items_per_thread == 0 ? common_skew(kernel, arguments) : -1;
  facts.coarsening = skew >= 0 ? coarsening::packed : coarsening::spread;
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
  if (metadata.index == ir::index_kind::tiles) note_tile_layouts(kernel, arguments, facts);
  if ((kernel.choices.product_types >> static_cast<unsigned>(ir::type::bf16) & 1U) != 0 &&
      for_target.has().tiles.pair_products)
    facts.tile_hints |= has_pair_products;
  facts.disjoint = facts.small && kernel.choices.gains_from_disjoint && are_disjoint(metadata, arguments);
  std::int64_t skew = -1;
  if (facts.small && (kernel.choices.items_per_thread > 1 || kernel.choices.may_walk) &&
      for_target.has().item_threads)
    skew = share_threads(kernel, launch, arguments, facts);
  return {facts, static_cast<std::uint16_t>(std::max<std::int64_t>(skew, 0))};
}

std::array<std::int64_t, 3> threads_needed(const canonical_kernel& kernel, const launch_facts& facts,
                                           const ir::metadata& variant, const ir::launch_values& values) {
  std::array<std::int64_t, 3> threads = values.global_size;
  if (facts.coarsening == coarsening::packed || facts.coarsening == coarsening::spread) {
    const std::int64_t stretch = item_distance(facts.coarsening) * kernel.choices.items_per_thread;
    threads[0] = ir::divide_up(threads[0] + values.skew, stretch) * item_distance(facts.coarsening);
  }
  if (!variant.items_per_thread.empty() && variant.items_per_thread[0] == 1)
    threads[0] += values.global_offset[0] % row_start_items;
  for (std::size_t axis = 0; axis < variant.items_per_thread.size(); ++axis)
    threads[axis] = ir::divide_up(threads[axis], variant.items_per_thread[axis]);
  if (facts.coarsening == coarsening::planes && !variant.items_per_thread.empty()) {
    const std::int64_t bands =
        std::min(bands_for(kernel, values.global_size), longest_walked_axis / threads[2]);
    threads = {threads[0], ir::divide_up(threads[1], bands), threads[2] * bands};
  }
  return threads;
}

std::uint32_t row_threads(const canonical_kernel& kernel, const launch_facts& facts,
                          const ir::metadata& variant) {
  if (variant.items_per_thread.empty()) return usual_row_threads;
  // Walking gives a group its height, so it can afford long rows, which memory likes best. An array that lies
  // across the rows needs more height still.
  return has_dense_rows(kernel.choices, facts) && variant.items_per_thread[0] == 1 ? 128 : 32;
}

}  // namespace kerjit::jit
