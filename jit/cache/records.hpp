// What the disk cache and bundles store.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "jit/cache/digest.hpp"
#include "jit/compiler.hpp"
#include "jit/passes/pipeline.hpp"

namespace kerjit::jit::cache {

/// One compiled variant of one kernel.
struct entry {
  digest key;
  std::vector<std::byte> canonical_ir;  ///< See ir_encoding.hpp.
  jit::variant variant;
  std::string symbol;
  ir::metadata metadata;  ///< After lowering.
  compiled_kernel code;
  /// The compiler of the entry that had this key before, if a change of compiler is why this one was made.
  std::string replaced_compiler;
};

/// Entries that were compiled together, and their code.
struct program {
  jit::target target;
  support::compile_options options;
  std::string build;     ///< See build_id.hpp.
  std::string compiler;  ///< Its identity.
  std::vector<std::string> compiler_options;
  std::int64_t created_us = 0;  ///< Since 1970.
  std::uint64_t compile_us = 0;
  bool bundled = false;  ///< It came from a bundle, so it serves whichever compiler is installed.
  std::vector<std::byte> image;
  std::vector<entry> entries;
};

/// Programs to ship in one file.
struct bundle {
  std::vector<program> programs;
};

}  // namespace kerjit::jit::cache
