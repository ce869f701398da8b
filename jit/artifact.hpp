// Compiled bytes, and what a launch needs to know about them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "jit/compiler.hpp"

namespace kerjit::jit {

/// A cubin or an object file. Kernels that were compiled together share one, so it can be loaded once.
struct image {
  std::string id;  ///< Equal for equal bytes.
  std::vector<std::byte> bytes;
};

/// One compiled variant.
struct artifact {
  std::shared_ptr<const jit::image> image;
  std::string symbol;
  /// What the code assumes: the request's facts, or fewer when a bundle holds only a more general variant.
  launch_facts facts;
  ir::metadata metadata;
  resource_usage usage;
  std::vector<std::string> messages;
};

/// How many artifacts came from where.
struct statistics {
  std::uint64_t compiled = 0;
  std::uint64_t disk_hits = 0;
};

}  // namespace kerjit::jit
