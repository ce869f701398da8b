// Everything that the environment can set.
#pragma once

#include <filesystem>
#include <string>

#include "jit/passes/pipeline.hpp"

namespace kerjit::jit {

struct settings {
  /// Throws errc::invalid, naming the variable, for a value that it cannot read.
  static settings from_environment();

  std::string device;                     ///< KERJIT_DEVICE
  std::string cpu_isa;                    ///< KERJIT_CPU_ISA
  bool overlap = true;                    ///< KERJIT_OVERLAP
  std::filesystem::path cache_directory;  ///< KERJIT_CACHE_DIR; empty for no disk cache.
  std::filesystem::path dump_directory;   ///< KERJIT_DUMP
  std::string nvrtc_library;              ///< KERJIT_NVRTC: a path that replaces the search.
  compile_options compile;                ///< KERJIT_DISABLE_PASSES
};

}  // namespace kerjit::jit
