// Fills in what a kernel's metadata says about its body.
#pragma once

#include <boost/container/small_vector.hpp>

#include "jit/analysis/origins.hpp"

namespace kerjit::jit {

/// The global memory that an instruction may touch.
struct global_access {
  std::int32_t parameter = -1;  ///< Which parameter's, or -1 for memory that none describes.
  bool reads = false;
  bool writes = false;
  bool signals = false;  ///< It is an atomic, or the like, that the host or another launch may see at once.
};

using global_accesses = boost::container::small_vector<global_access, 2>;

/// Whether `v`, which may be `no_value`, is the address of the launch's fault record.
bool is_fault_record(const ir::function& f, ir::value v);

/// Through the address that is the first operand of a load, a store, a copy or an atomic. Others give none.
global_access global_access_of(const ir::function& f, const origins& pointers, ir::value v);

/// All of them, for any instruction: inline PTX may have several.
global_accesses global_accesses_of(const ir::function& f, const origins& pointers, ir::value v);

/// Sets the used features and how each parameter is accessed.
void describe_body(ir::function& f);

}  // namespace kerjit::jit
