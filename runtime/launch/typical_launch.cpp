#include "runtime/launch/typical_launch.hpp"

#include <cstring>

#include "runtime/backend/argument_block.hpp"
#include "runtime/launch/group_size.hpp"

namespace kerjit::runtime {

launch_options typical_options(const ir::metadata& kernel, const backend::device_limits& device) {
  launch_options options{.has_scratch = true, .root_sync = kernel.uses.root_barrier};
  for (std::uint32_t axis = 0; axis < kernel.rank; ++axis) options.global_size[axis] = 512;
  if (kernel.index == ir::index_kind::nd_range) {
    const backend::shape group =
        shape_group(options.global_size, device.range_work_group_size, kernel, device);
    options.global_size = options.local_size = {group[0], group[1], group[2]};
  }
  return options;
}

std::vector<std::byte> typical_arguments(const jit::canonical_kernel& kernel, const launch_options& options) {
  const ir::metadata& metadata = kernel.function.metadata;
  std::vector<std::byte> block(metadata.argument_bytes);
  const auto items = static_cast<std::int64_t>(backend::product(options.global_size));
  std::uint64_t address = 0;
  for (const ir::parameter& parameter : metadata.parameters) {
    address += std::uint64_t{1} << 40U;
    if (parameter.is_global_memory()) argument_block{block}.supply(parameter, {address, items});
  }
  // Each mdspan has the range's shape, as far as its rank goes.
  for (const jit::mdspan_layout& layout : kernel.choices.mdspans) {
    std::int64_t stride = 1;
    for (std::size_t axis = 0; axis < layout.rank; ++axis) {
      const std::int64_t extent = axis < metadata.rank ? options.global_size[axis] : 1;
      std::byte* const own_stride = &block[layout.offset_of(layout.rank - 1 - axis)];
      std::memcpy(own_stride, &stride, sizeof stride);
      std::memcpy(own_stride - (layout.rank * sizeof extent), &extent, sizeof extent);
      stride *= extent;
    }
  }
  return block;
}

}  // namespace kerjit::runtime
