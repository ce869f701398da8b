// Bounds on a kernel. Past one, the kernel is refused.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kerjit::ir::limits {

inline constexpr std::size_t traced_nodes = 8'000'000;
inline constexpr std::size_t instructions = 4'000'000;
inline constexpr std::size_t nesting = 250;
inline constexpr std::uint32_t work_group_items = 1024;    ///< On every device.
inline constexpr std::uint64_t root_groups = 16384;        ///< In a launch with a root barrier.
inline constexpr std::size_t argument_bytes = 32'764;      ///< CUDA's, with `launch_values`.
inline constexpr std::size_t private_bytes = 256UL << 10;  ///< Per item.
inline constexpr std::int64_t tile_extent = 1 << 16;
inline constexpr std::int64_t tile_programs = INT32_MAX;  ///< In a launch.
inline constexpr std::size_t table_bytes = 1UL << 20;

}  // namespace kerjit::ir::limits
