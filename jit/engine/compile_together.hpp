// Many kernels in few programs, on several threads: a compiler's fixed cost is most of a small kernel's.
#pragma once

#include <exception>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "jit/cache/program.hpp"
#include "jit/engine/toolchain.hpp"
#include "jit/variants/request.hpp"

namespace kerjit::jit {

struct compile_job {
  request wanted;
  cache::digest key;              ///< Unique among the jobs.
  std::string replaced_compiler;  ///< For the entry.
  demand_query demand = needed_now;
};

/// Roughly what it costs to compile, in IR instructions.
std::size_t work_of(const compile_job& job);

/// Every job ends up in one call of one of these. They are called on several threads at once.
struct compile_listener {
  std::function<void(cache::program)> compiled;
  std::function<void(const compile_job&, std::exception_ptr)> failed;
};

/// Blocks. A kernel that cannot be compiled fails alone.
void compile_together(std::span<const compile_job> jobs, const toolchain& compilers,
                      const support::settings& configuration, const compile_listener& listener);

/// Likewise as one program for one target, on the calling thread, which must be one of the compiler's.
void compile_here(std::span<const compile_job> jobs, const toolchain& compilers,
                  const support::settings& configuration, const compile_listener& listener);

/// A C identifier that shows enough of the kernel's name to recognise it in a profiler.
std::string symbol_for(std::string_view kernel_name, const cache::digest& key);

}  // namespace kerjit::jit
