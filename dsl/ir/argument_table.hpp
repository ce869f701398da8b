// The argument block of a variant that runs many launches side by side.
//
// After the `launch_values`, whose first size counts the launches, each of those has an entry: this header,
// its sizes and its offsets along each axis, and its arguments. Their groups follow each other along axis 0.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "dsl/ir/metadata.hpp"

namespace kerjit::ir {

struct table_entry {
  std::uint32_t first_group;  ///< UINT32_MAX in an entry that is not used.
  std::uint32_t skew;
  std::array<std::uint16_t, 4> groups;  ///< By axis.
};

struct argument_table {
  /// Every driver takes a block of this size as fast as a small one.
  static constexpr std::uint32_t size_bytes = 4096;

  /// From the kernel's metadata, as it was traced or as it was compiled.
  explicit argument_table(const metadata& kernel)
      : offsets_at{sizes_at + (8 * kernel.rank)},
        arguments_at{offsets_at + (8 * kernel.rank)},
        entry_bytes{
            kernel.table_entry_bytes != 0
                ? kernel.table_entry_bytes
                : static_cast<std::uint32_t>(arguments_at + kernel.argument_bytes - sizeof(launch_values))} {}

  [[nodiscard]] std::uint32_t capacity() const { return (size_bytes - sizeof(launch_values)) / entry_bytes; }
  [[nodiscard]] std::size_t entry_at(std::size_t n) const {
    return sizeof(launch_values) + (n * entry_bytes);
  }
  /// Where a plain block would start that had its arguments where this entry has.
  [[nodiscard]] std::size_t block_at(std::size_t n) const { return (n * entry_bytes) + arguments_at; }

  /// Within an entry.
  static constexpr std::uint32_t sizes_at = sizeof(table_entry);
  std::uint32_t offsets_at;
  std::uint32_t arguments_at;
  std::uint32_t entry_bytes;
};

}  // namespace kerjit::ir
