// Loads, stores, atomics, fences and barriers as CUDA C++ statements.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "jit/analysis/origins.hpp"

namespace kerjit::jit::cuda {

/// An instruction, with the names of its result and its operands.
struct named_instruction {
  const ir::instruction& in;
  ir::type moved;  ///< Of each value that it loads or stores.
  std::string result;
  std::span<const std::string> operands;
};

// No load is ever non-coherent: a kernel that is still in flight may be writing what it reads.
std::string load_statement(const named_instruction& load, memory_space space);
std::string store_statement(const named_instruction& store, memory_space space);
std::vector<std::string> atomic_statements(const named_instruction& atomic, memory_space space, int arch);
std::string fence_statement(ir::access how, int arch);
std::string barrier_statement(memory_scope scope, int arch);

/// The constraint letter for a value of this type in inline PTX.
char register_class(ir::type t);

}  // namespace kerjit::jit::cuda
