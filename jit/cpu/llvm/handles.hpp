// Owners of LLVM's handles, and its errors as ours.
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>

#include <kerjit/error.hpp>

#include <memory>
#include <string>
#include <type_traits>

namespace kerjit::jit::cpu {

template <auto Dispose>
struct disposer {
  void operator()(auto* handle) const { Dispose(handle); }
};

template <class Handle, auto Dispose>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, disposer<Dispose>>;

/// Copies a message that LLVM allocated, or none, and frees it.
inline std::string take_message(char* message) {
  const owned<char*, LLVMDisposeMessage> owner{message};
  return message != nullptr ? message : "";
}

inline void check(LLVMErrorRef failure, const std::string& doing) {
  if (failure == nullptr) return;
  const owned<char*, LLVMDisposeErrorMessage> message{LLVMGetErrorMessage(failure)};
  throw error{errc::build, "LLVM could not " + doing + ": " + message.get()};
}

}  // namespace kerjit::jit::cpu
