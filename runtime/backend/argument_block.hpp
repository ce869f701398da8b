// Typed access to a launch's argument block.
#pragma once

#include <kerjit/dsl/parameter.hpp>

#include <cstddef>
#include <cstring>
#include <new>
#include <span>

namespace kerjit::runtime {

/// The block must be an array of bytes, aligned to 8.
inline ir::launch_values& values_in(std::span<std::byte> block) {
  return *std::launder(reinterpret_cast<ir::launch_values*>(block.data()));
}

template <class Argument>
Argument read_argument(std::span<const std::byte> block, const ir::parameter& parameter) {
  Argument argument;
  std::memcpy(&argument, block.data() + parameter.offset, sizeof argument);
  return argument;
}

template <class Argument>
void write_argument(std::span<std::byte> block, const ir::parameter& parameter, const Argument& argument) {
  std::memcpy(block.data() + parameter.offset, &argument, sizeof argument);
}

}  // namespace kerjit::runtime
