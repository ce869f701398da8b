// How NVRTC is to treat one program.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "jit/compiler.hpp"

namespace kerjit::jit::cuda {

struct program_options {
  bool line_info = false;
  /// Every kernel is `packed`. It has no loop to unroll and its accesses are merged already, so NVRTC's
  /// costliest passes would find nothing.
  bool streaming = false;
  /// A kernel was cut into pieces. Unless told, ptxas joins them again, and its time grows with the square of
  /// the whole.
  bool pieces = false;

  static program_options of(std::span<const compile_input> inputs);
  /// Those that made a stored program, from the command line that it records.
  static program_options in(std::span<const std::string> command_line);

  [[nodiscard]] std::vector<std::string> command_line(int nvrtc_major_version) const;

  friend bool operator==(const program_options&, const program_options&) = default;
};

}  // namespace kerjit::jit::cuda
