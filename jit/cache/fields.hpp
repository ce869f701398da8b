// The stored fields of each record, by name. Files, keys and the cache tool all walk this list,
// and that of the IR's own records in dsl/ir/fields.hpp.
//
// A reader skips names that it does not know and leaves absent fields at their defaults, so adding a field
// keeps old bundles readable. Renaming one, or renumbering an enumeration, does not.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "dsl/ir/fields.hpp"
#include "jit/cache/records.hpp"

namespace kerjit::jit::cache {

template <class Record>
struct fields : ir::fields<Record> {};

template <class T>
concept record = requires { fields<T>::field_names; };

KJ_FIELDS(launch_facts, small, disjoint, coarsening, folded_grid, local_size, has_offset, aligned_rows,
          unit_strides, equal_strides, column_major, aligned_starts, aligned_ends, tile_hints, side_by_side);
KJ_FIELDS(variant, facts, constants);
KJ_FIELDS(target, backend, name, cuda_arch);
KJ_FIELDS(support::compile_options, disabled_passes, checks, line_info);
KJ_FIELDS(resource_usage, registers, spill_bytes, stack_bytes, launcher_bytes, static_local_bytes,
          item_weight, joins_groups);
KJ_FIELDS(compiled_kernel, generated_source, usage, messages);
KJ_FIELDS(digest, high, low);
KJ_FIELDS(entry, key, canonical_ir, variant, symbol, metadata, code, replaced_compiler);
KJ_FIELDS(program, target, options, build, compiler, compiler_options, created_us, compile_us, bundled, image,
          entries);
KJ_FIELDS(bundle, programs);

/// Whether it was added to a record of the IR after format version 1. Such a field is not written while it
/// is 0 or empty, so a kernel that does not use it keeps the digest under which its tuning results are
/// stored.
constexpr bool is_later_field(std::string_view name) {
  constexpr auto later = std::to_array<std::string_view>({"min_work_groups_per_unit",
                                                          "signals",
                                                          "sent",
                                                          "received",
                                                          "polled",
                                                          "brevity",
                                                          "limit",
                                                          "arguments",
                                                          "items_per_thread",
                                                          "pipeline_stages",
                                                          "band_height",
                                                          "tensor_maps",
                                                          "tiling",
                                                          "linear_grid",
                                                          "groups_per_unit",
                                                          "takes_tickets",
                                                          "in_pairs",
                                                          "summary",
                                                          "local_alignment",
                                                          "table_entry_bytes",
                                                          "side_by_side"});
  return std::ranges::find(later, name) != later.end();
}

/// The names of each stored enumeration's values, in order.
using ir::value_names;
constexpr auto value_names(coarsening /*unused*/) {
  return std::to_array<std::string_view>({"none", "packed", "spread", "rows", "planes"});
}
constexpr auto value_names(backend /*unused*/) { return back_end_names; }

}  // namespace kerjit::jit::cache
