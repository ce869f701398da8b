// Tells gdb and perf about loaded kernels.
#pragma once

#include <llvm-c/LLJIT.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace kerjit::jit::cpu {

/// For a session whose objects are registered through gdb's JIT interface.
LLVMOrcLLJITBuilderRef builder_with_debugger_support();

/// Appends the object's function, now at `address`, to /tmp/perf-PID.map, if that can be written.
void announce_to_perf(std::span<const std::byte> object, const std::string& symbol, std::uint64_t address);

}  // namespace kerjit::jit::cpu
