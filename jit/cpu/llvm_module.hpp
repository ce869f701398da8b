// The part of the CPU back end that holds LLVM. It is a library of its own, which exports one symbol.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "jit/compiler.hpp"
#include "jit/cpu/abi.hpp"
#include "jit/cpu/plan.hpp"

namespace kerjit::jit::cpu {

/// An object file, linked into this process until it is destroyed. Thread-safe.
class loaded_object {
 public:
  virtual ~loaded_object() = default;

  /// Throws errc::build if the object lacks the kernel or cannot be linked.
  [[nodiscard]] virtual kernel_entry* find(const std::string& symbol) const = 0;
};

/// Thread-safe.
class llvm_module {
 public:
  virtual ~llvm_module() = default;

  /// Opens the library on the first call, for good. Throws errc::feature_not_supported if that fails.
  static const llvm_module& open();

  [[nodiscard]] virtual compiled_program compile(std::span<const kernel_plan> plans,
                                                 const isa& set) const = 0;
  /// With `announce`, gdb and perf learn its kernels' names, and the bytes must outlive the result.
  [[nodiscard]] virtual std::unique_ptr<loaded_object> load(std::span<const std::byte> object,
                                                            bool announce = false) const = 0;
};

}  // namespace kerjit::jit::cpu

extern "C" [[gnu::visibility("default")]] const kerjit::jit::cpu::llvm_module* kerjit_llvm_module();
