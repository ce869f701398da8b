// The one record that describes a kernel to emitters, launch checks, queries, graphs and the cache tool.
#pragma once

#include <kerjit/dsl/parameter.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dsl/ir/rounding.hpp"

namespace kerjit::ir {

struct used_features {
  bool scratch = false;
  bool sub_groups = false;  ///< The kernel can tell how wide a sub-group is.
  bool group_barrier = false;
  bool clusters = false;
  bool root_barrier = false;
  bool atomics = false;
  bool inline_ptx = false;
  bool print = false;
  bool faults = false;          ///< It may write `launch_values::fault_record`.
  bool placed_wait = false;     ///< The user called wait_for_predecessor().
  bool placed_release = false;  ///< The user called release_dependents().
  bool reads_unknown = false;   ///< It may read global memory that no parameter describes.
  bool writes_unknown = false;

  friend bool operator==(const used_features&, const used_features&) = default;
};

/// The wait bits of the memory through which the kernel may tell something to the host or another queue, and
/// through which it may learn something from them. A fence has `unknown_memory_wait_bit`.
struct signals {
  std::uint32_t sent = 0;
  std::uint32_t received = 0;
  std::uint32_t polled = 0;  ///< Those of `received` that a loop may be waiting on.

  friend bool operator==(const signals&, const signals&) = default;
};

struct integer_argument {
  std::uint32_t offset = 0;  ///< In the argument block.
  std::uint32_t size_bytes = 0;

  /// Zero-extended.
  [[nodiscard]] std::uint64_t bits_in(std::span<const std::byte> arguments) const;

  friend bool operator==(const integer_argument&, const integer_argument&) = default;
};

/// Each work-group is over in microseconds if there is a limit, and these arguments are all from 1 to it.
struct brevity {
  std::uint32_t limit = 0;
  std::vector<integer_argument> arguments;

  friend bool operator==(const brevity&, const brevity&) = default;
};

/// What a launch passes after the argument block, for a GPU's copy engine: a description of an mdspan
/// argument, or a copy of one that the user made.
struct tensor_map {
  std::uint32_t parameter = 0;
  std::vector<std::uint32_t>
      dimensions;  ///< The mdspan's: that of a box's columns, of its rows, and the rest.
  std::uint32_t box_rows = 0;
  std::uint32_t box_bytes = 0;    ///< Of a row. A box of several rows is swizzled over this width.
  std::uint32_t copied_from = 0;  ///< Where the user's own lies in the argument block; else 0.

  friend bool operator==(const tensor_map&, const tensor_map&) = default;
};

/// How the work-groups of a lowered tile kernel share its programs.
struct tiling {
  bool linear_grid = false;  ///< They all lie along axis 0. Otherwise they have the shape of the range.
  /// If not 0, each group runs program after program, and a compute unit needs only so many.
  std::uint32_t groups_per_unit = 0;
  bool takes_tickets = false;  ///< The launch also passes the number of a counter: see `ticket_counters`.
  bool in_pairs = false;       ///< Each two are a cluster, and share what both load.
  std::string summary;         ///< What the compiler chose, for people.

  friend bool operator==(const tiling&, const tiling&) = default;
};

/// A kernel that takes tickets has so many counters, each 0 between launches. Number 0 stands for none.
inline constexpr std::uint32_t ticket_counters = 4096;

/// A traced kernel's metadata covers every variant. Lowering completes it for one variant: sizes that depend
/// on `constant` parameters become known, and features in branches that were folded away are dropped.
struct metadata {
  std::string name;  ///< The user's label: any bytes.
  index_kind index = index_kind::range;
  std::uint32_t rank = 1;
  std::vector<parameter> parameters;
  std::uint32_t argument_bytes = sizeof(launch_values);
  declared_properties declared;  ///< A declared shape is 1 on the axes past `rank`.
  used_features uses;
  std::uint64_t static_local_bytes = 0;         ///< With padding.
  std::uint64_t private_bytes = 0;              ///< Per item.
  ir::signals signals;                          ///< Only after lowering.
  ir::brevity brevity;                          ///< Only after lowering, for a target that overlaps launches.
  std::vector<std::uint32_t> items_per_thread;  ///< By axis. Only after lowering, for threads that walk.
  std::vector<tensor_map> tensor_maps;          ///< Only after lowering, as is the next.
  ir::tiling tiling;
  std::uint32_t local_alignment = 0;    ///< Only after lowering, if it is past `max_alignment`.
  std::uint32_t table_entry_bytes = 0;  ///< Only after lowering, if the block is an `argument_table`.

  friend bool operator==(const metadata&, const metadata&) = default;
};

/// Of its work-group memory, both static and dynamic.
inline std::size_t local_alignment_of(const metadata& kernel) {
  return kernel.local_alignment != 0 ? kernel.local_alignment : max_alignment;
}

/// How many fit after the kernel's arguments.
std::size_t most_tensor_maps(const metadata& kernel);

/// The same on every device, so that results are too.
inline std::uint32_t sub_group_size(const metadata& kernel) {
  return kernel.declared.sub_group_size != 0 ? kernel.declared.sub_group_size : 32;
}

/// The most items that the declarations allow a work-group, within the limit of all devices; 0 if none bounds
/// it.
std::uint32_t declared_items(const declared_properties& declared);

/// Whether `kernel.brevity` holds for this argument block.
bool is_brief(const metadata& kernel, std::span<const std::byte> arguments);

/// The parameter whose argument holds this byte of the block, or null.
const parameter* parameter_around(const metadata& kernel, std::uint64_t offset);
/// The parameter whose argument starts at this byte, or null.
const parameter* parameter_at(const metadata& kernel, std::uint64_t offset);

/// Where an mdspan parameter's strides start in the argument block. Its extents come just before them.
inline std::uint32_t strides_offset(const parameter& mdspan) {
  return mdspan.offset + ((mdspan.size_bytes + sizeof(span_argument)) / 2);
}

/// Host-visible memory in which the first failing item reports itself. The host clears it.
struct fault_record {
  std::uint32_t claimed;
  std::uint32_t kernel_token;
  std::uint64_t message;                  ///< Index into `jit::artifact::messages`.
  std::array<std::int64_t, 3> global_id;  ///< By axis, with the offset.
  std::array<std::int64_t, 2> values;
};

}  // namespace kerjit::ir
