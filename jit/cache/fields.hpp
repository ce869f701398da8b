// The stored fields of each record, by name. Files, keys and the cache tool all walk this one list.
//
// List members in their order of declaration: a struct that gains one stops compiling here. A reader skips
// names that it does not know and leaves absent fields at their defaults, so adding a field keeps old
// bundles readable. Renaming one, or renumbering an enumeration, does not.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "jit/cache/program.hpp"

namespace kerjit::jit::cache {

template <class Record>
struct fields;

template <class T>
concept record = requires { fields<T>::field_names; };

/// Calls `visit(name, member)` for each member, given their names joined by ", ".
template <class Visit, class... Members>
void visit_named(std::string_view names, const Visit& visit, Members&... members) {
  const auto next_name = [&names] {
    const std::string_view name = names.substr(0, names.find(','));
    names.remove_prefix(std::min(names.size(), name.size() + 2));
    return name;
  };
  (visit(next_name(), members), ...);
}

#define KJ_FIELDS(type, ...)                                      \
  template <>                                                     \
  struct fields<type> {                                           \
    static constexpr std::string_view field_names = #__VA_ARGS__; \
    static void for_each(auto& whole, const auto& visit) {        \
      auto& [__VA_ARGS__] = whole;                                \
      visit_named(field_names, visit, __VA_ARGS__);               \
    }                                                             \
  }

KJ_FIELDS(ir::parameter, kind, offset, size_bytes, element_bytes, element_alignment, is_const, no_alias, read,
          written);
KJ_FIELDS(ir::declared_properties, sub_group_size, work_group_size, max_work_group_size,
          max_linear_work_group_size, fast_math, contraction, min_work_groups_per_unit);
KJ_FIELDS(ir::used_features, scratch, sub_groups, group_barrier, clusters, root_barrier, atomics, inline_ptx,
          print, faults, placed_wait, placed_release, reads_unknown, writes_unknown);
KJ_FIELDS(ir::signals, sent, received, polled);
KJ_FIELDS(ir::integer_argument, offset, size_bytes);
KJ_FIELDS(ir::brevity, limit, arguments);
KJ_FIELDS(ir::metadata, name, index, rank, parameters, argument_bytes, declared, uses, static_local_bytes,
          private_bytes, signals, brevity, items_per_thread);
KJ_FIELDS(ir::location, file, line);
KJ_FIELDS(launch_facts, small, disjoint, coarsening, folded_grid, local_size, has_offset, aligned_rows,
          unit_strides, equal_strides);
KJ_FIELDS(variant, facts, constants);
KJ_FIELDS(target, backend, name, cuda_arch);
KJ_FIELDS(support::compile_options, disabled_passes, checks, line_info);
KJ_FIELDS(resource_usage, registers, spill_bytes, stack_bytes, launcher_bytes, static_local_bytes,
          item_weight);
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
  constexpr auto later =
      std::to_array<std::string_view>({"min_work_groups_per_unit", "signals", "sent", "received", "polled",
                                       "brevity", "limit", "arguments", "items_per_thread"});
  return std::ranges::find(later, name) != later.end();
}

/// The names of each stored enumeration's values, in order.
constexpr auto value_names(ir::parameter_kind /*unused*/) {
  return std::to_array<std::string_view>(
      {"value", "constant", "span", "pointer", "mdspan", "local_span", "root_slots"});
}
constexpr auto value_names(ir::index_kind /*unused*/) {
  return std::to_array<std::string_view>({"range", "nd_range"});
}
constexpr auto value_names(coarsening /*unused*/) {
  return std::to_array<std::string_view>({"none", "packed", "spread", "rows", "planes"});
}
constexpr auto value_names(backend /*unused*/) { return back_end_names; }

}  // namespace kerjit::jit::cache
