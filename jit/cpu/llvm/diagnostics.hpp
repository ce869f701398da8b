// What LLVM reports while it generates code: errors, and the size of each kernel's stack frame.
#pragma once

#include <llvm-c/Core.h>

#include <cstdint>
#include <string>
#include <vector>

namespace kerjit::jit::cpu {

/// Listens to a context for as long as it lives. Without a listener, an error ends the process.
class diagnostics {
 public:
  explicit diagnostics(LLVMContextRef context);
  diagnostics(const diagnostics&) = delete;
  diagnostics& operator=(const diagnostics&) = delete;
  ~diagnostics();

  /// Throws errc::build if there was an error.
  void check() const;

  /// The C interface tells a frame's size only in a warning, which this asks for.
  static void ask_for_frame_size(LLVMValueRef function);
  [[nodiscard]] std::uint32_t frame_bytes(const std::string& symbol) const;

 private:
  static void listen(LLVMDiagnosticInfoRef diagnostic, void* listener);

  LLVMContextRef context_;
  std::string errors_;
  std::vector<std::string> warnings_;
};

}  // namespace kerjit::jit::cpu
