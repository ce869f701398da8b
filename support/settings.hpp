// Everything that the environment can set.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/compile_options.hpp"

namespace kerjit::support {

enum class cache_mode : std::uint8_t { read_write, read_only, off };

/// One setting, for people.
struct setting_origin {
  std::string variable;
  std::string value;
  std::string origin;  ///< The variable that gave the value, or "default".
};

/// The words that the compiler's settings are made of.
struct compiler_vocabulary {
  std::span<const std::string_view> optional_passes;
  std::span<const std::string_view> checks;
};

struct settings {
  /// Throws errc::invalid, naming the variable, for a value that it cannot read.
  static settings from_environment(const compiler_vocabulary& known);

  std::string device;                                                ///< KERJIT_DEVICE
  std::string cpu_isa;                                               ///< KERJIT_CPU_ISA
  bool fusion = true;                                                ///< KERJIT_FUSION
  bool overlap = true;                                               ///< KERJIT_OVERLAP
  support::cache_mode cache_mode = support::cache_mode::read_write;  ///< KERJIT_CACHE
  std::filesystem::path cache_directory;       ///< KERJIT_CACHE_DIR; empty for no disk cache.
  std::uint64_t cache_max_bytes = 1UL << 30;   ///< KERJIT_CACHE_MAX_SIZE
  std::vector<std::filesystem::path> bundles;  ///< KERJIT_BUNDLE
  bool compile_ahead = true;                   ///< KERJIT_COMPILE_AHEAD
  std::filesystem::path dump_directory;        ///< KERJIT_DUMP
  std::string nvrtc_library;                   ///< KERJIT_NVRTC: a path that replaces the search.
  compile_options compile;                     ///< KERJIT_DISABLE_PASSES, KERJIT_CHECK and KERJIT_LINE_INFO
  bool log = false;                            ///< KERJIT_LOG
  std::filesystem::path log_file;              ///< Empty for standard error.
  std::filesystem::path trace_file;            ///< KERJIT_TRACE
  bool nvtx = false;                           ///< KERJIT_NVTX
  /// Of the variants that no kernel uses any more, so many stay in memory.
  std::size_t memory_cache_variants = 512;
  std::uint64_t memory_cache_bytes = 64UL << 20;

  std::vector<setting_origin> origins;  ///< Filled by `from_environment`; the cache directory is first.
};

/// Absolute, so that it outlasts a change of directory. Only a shell expands "~", and containers and service
/// files set variables without one.
std::filesystem::path parse_path(const std::string& text);

/// Empty if it is not set, or if the process has more privilege than its user.
std::string environment_variable(const char* name);

}  // namespace kerjit::support
