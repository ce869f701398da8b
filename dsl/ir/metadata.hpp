// The one record that describes a kernel to emitters, launch checks, queries, graphs and the cache tool.
#pragma once

#include <kerjit/dsl/parameter.hpp>

#include <cstdint>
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
  std::uint64_t static_local_bytes = 0;  ///< With padding.
  std::uint64_t private_bytes = 0;       ///< Per item.

  friend bool operator==(const metadata&, const metadata&) = default;
};

/// The same on every device, so that results are too.
inline std::uint32_t sub_group_size(const metadata& kernel) {
  return kernel.declared.sub_group_size != 0 ? kernel.declared.sub_group_size : 32;
}

/// The most items that the declarations allow a work-group, within the limit of all devices; 0 if none bounds
/// it.
std::uint32_t declared_items(const declared_properties& declared);

/// The parameter whose argument holds this byte of the block, or null.
const parameter* parameter_around(const metadata& kernel, std::uint64_t offset);
/// The parameter whose argument starts at this byte, or null.
const parameter* parameter_at(const metadata& kernel, std::uint64_t offset);

/// Host-visible memory in which the first failing item reports itself. The host clears it.
struct fault_record {
  std::uint32_t claimed;
  std::uint32_t kernel_token;
  std::uint64_t message;                  ///< Index into `jit::artifact::messages`.
  std::array<std::int64_t, 3> global_id;  ///< By axis, with the offset.
  std::array<std::int64_t, 2> values;
};

}  // namespace kerjit::ir
