// The settings that reach generated code.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kerjit::support {

/// Switches that shape generated code, and so belong to a kernel's key.
struct compile_options {
  std::vector<std::string> disabled_passes;  ///< Sorted.
  std::uint32_t checks = 0;                  ///< A bit for each check, in the order of their names.
  bool line_info = false;

  /// Whether the user's files and lines reach the code or its messages.
  [[nodiscard]] bool shows_lines() const { return checks != 0 || line_info; }

  friend bool operator==(const compile_options&, const compile_options&) = default;
};

}  // namespace kerjit::support
