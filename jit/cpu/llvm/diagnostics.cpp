#include "jit/cpu/llvm/diagnostics.hpp"

#include <utility>

#include "jit/cpu/llvm/handles.hpp"

namespace kerjit::jit::cpu {

diagnostics::diagnostics(LLVMContextRef context) : context_{context} {
  LLVMContextSetDiagnosticHandler(context, listen, this);
}

diagnostics::~diagnostics() { LLVMContextSetDiagnosticHandler(context_, nullptr, nullptr); }

void diagnostics::listen(LLVMDiagnosticInfoRef diagnostic, void* listener) {
  auto& self = *static_cast<diagnostics*>(listener);
  const LLVMDiagnosticSeverity severity = LLVMGetDiagInfoSeverity(diagnostic);
  if (severity != LLVMDSError && severity != LLVMDSWarning) return;
  std::string text = take_message(LLVMGetDiagInfoDescription(diagnostic));
  if (severity == LLVMDSError) {
    self.errors_ += '\n' + text;
  } else {
    self.warnings_.push_back(std::move(text));
  }
}

void diagnostics::check() const {
  if (!errors_.empty()) throw error{errc::build, "LLVM could not generate code:" + errors_};
}

void diagnostics::ask_for_frame_size(LLVMValueRef function) {
  LLVMAddTargetDependentFunctionAttr(function, "warn-stack-size", "0");
}

std::uint32_t diagnostics::frame_bytes(const std::string& symbol) const {
  // "FILE:LINE: stack frame size (SIZE) exceeds limit (0) in function 'SYMBOL'"
  const std::string label = "stack frame size (";
  for (const std::string& warning : warnings_) {
    const std::size_t at = warning.rfind(label);
    if (at != std::string::npos && warning.find('\'' + symbol + '\'', at) != std::string::npos)
      return static_cast<std::uint32_t>(std::stoul(warning.substr(at + label.size())));
  }
  return 0;
}

}  // namespace kerjit::jit::cpu
