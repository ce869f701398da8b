// From a lambda to CUDA source, without a device or the engine.
#pragma once

#include <kerjit/dsl.hpp>

#include <string>

#include "jit/cuda/emit.hpp"
#include "jit/cuda/options.hpp"
#include "jit/passes/canonicalize.hpp"
#include "jit/passes/pipeline.hpp"

namespace kerjit::test {

template <class Lambda, class... Properties>
jit::canonical_kernel canonical_of(const Lambda& lambda, Properties... declared) {
  return jit::canonicalize(
      detail::trace_kernel(detail::signature_of<Lambda>::recipe("k", properties{declared...}, lambda)));
}

inline std::string emitted(const ir::function& lowered, const jit::target& target,
                           const jit::launch_facts& facts = {}) {
  const jit::compile_input input{&lowered, facts, "k"};
  return jit::cuda::emit({&input, 1}, target);
}

inline jit::cuda::program_options options_of(const ir::function& lowered,
                                             const jit::launch_facts& facts = {}) {
  const jit::compile_input input{&lowered, facts, "k"};
  return jit::cuda::program_options::of({&input, 1});
}

}  // namespace kerjit::test
