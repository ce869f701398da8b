// The fields of the IR's records and the values of its enumerations, by name. The IR's text and the stored
// formats both walk these lists, and jit/cache/fields.hpp says how they may change.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "dsl/ir/function.hpp"

namespace kerjit::ir {

template <class Record>
struct fields {};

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

/// List the members in their order of declaration: a struct that gains one stops compiling.
#define KJ_FIELDS(type, ...)                                      \
  template <>                                                     \
  struct fields<type> {                                           \
    static constexpr std::string_view field_names = #__VA_ARGS__; \
    static void for_each(auto& whole, const auto& visit) {        \
      auto& [__VA_ARGS__] = whole;                                \
      ir::visit_named(field_names, visit, __VA_ARGS__);           \
    }                                                             \
  }

KJ_FIELDS(parameter, kind, offset, size_bytes, element_bytes, element_alignment, is_const, no_alias, read,
          written);
KJ_FIELDS(declared_properties, sub_group_size, work_group_size, max_work_group_size,
          max_linear_work_group_size, fast_math, contraction, min_work_groups_per_unit, pipeline_stages,
          band_height);
KJ_FIELDS(used_features, scratch, sub_groups, group_barrier, clusters, root_barrier, atomics, inline_ptx,
          print, faults, placed_wait, placed_release, reads_unknown, writes_unknown);
KJ_FIELDS(signals, sent, received, polled);
KJ_FIELDS(integer_argument, offset, size_bytes);
KJ_FIELDS(brevity, limit, arguments);
KJ_FIELDS(tensor_map, parameter, dimensions, box_rows, box_bytes, copied_from);
KJ_FIELDS(tiling, linear_grid, groups_per_unit, takes_tickets, in_pairs, summary);
KJ_FIELDS(metadata, name, index, rank, parameters, argument_bytes, declared, uses, static_local_bytes,
          private_bytes, signals, brevity, items_per_thread, tensor_maps, tiling, local_alignment,
          table_entry_bytes);
KJ_FIELDS(location, file, line);

/// The names of an enumeration's values, in order.
constexpr auto value_names(parameter_kind /*unused*/) {
  return std::to_array<std::string_view>(
      {"value", "constant", "span", "pointer", "mdspan", "local_span", "root_slots"});
}
constexpr auto value_names(index_kind /*unused*/) {
  return std::to_array<std::string_view>({"range", "nd_range", "tiles"});
}
constexpr auto value_names(memory_scope /*unused*/) {
  return std::to_array<std::string_view>({"sub_group", "work_group", "cluster", "device", "system"});
}
constexpr auto value_names(memory_order /*unused*/) {
  return std::to_array<std::string_view>({"relaxed", "acquire", "release", "acq_rel", "seq_cst"});
}
constexpr auto value_names(cache_hint /*unused*/) {
  return std::to_array<std::string_view>({"none", "streaming", "global"});
}
constexpr auto value_names(ptx_memory /*unused*/) {
  return std::to_array<std::string_view>({"inferred", "none", "operands", "anything"});
}
constexpr auto value_names(extension /*unused*/) {
  return std::to_array<std::string_view>(
      {"permute_bytes", "dot_u8_u8",    "dot_u8_i8",    "dot_i8_u8", "dot_i8_i8",     "add_f16",
       "subtract_f16",  "multiply_f16", "fma_f16",      "add_bf16",  "subtract_bf16", "multiply_bf16",
       "fma_bf16",      "match",        "prefetch",     "round_f16", "round_bf16",    "round_e4m3",
       "round_e5m2",    "dot_bf16",     "mask_and_flip"});
}
constexpr auto value_names(reduction /*unused*/) {
  return std::to_array<std::string_view>(
      {"add", "multiply", "min", "max", "minimum", "maximum", "bit_and", "bit_or", "bit_xor"});
}
constexpr auto value_names(intrinsic_kind /*unused*/) {
  return std::to_array<std::string_view>({"make_gate",
                                          "publish_gates",
                                          "arrive",
                                          "arrive_in_group",
                                          "arrive_expecting",
                                          "arrive_after_copies",
                                          "await_gate",
                                          "team_barrier",
                                          "elect",
                                          "copy",
                                          "await_copies",
                                          "tensor_load",
                                          "paired_load",
                                          "tensor_store",
                                          "await_stores",
                                          "prefetch_map",
                                          "fence_engines",
                                          "grow_registers",
                                          "shrink_registers",
                                          "load_matrices",
                                          "store_matrices",
                                          "warp_product",
                                          "group_product",
                                          "take_ticket"});
}

}  // namespace kerjit::ir
