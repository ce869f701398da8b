#include "jit/cuda/emit.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "dsl/ir/limits.hpp"
#include "jit/cuda/body.hpp"
#include "jit/cuda/intrinsics.hpp"
#include "jit/cuda/prelude.hpp"
#include "support/words.hpp"

namespace kerjit::jit::cuda {
namespace {

/// The argument block, with a member for each value that the kernel reads.
std::string argument_struct(const ir::function& f, std::string_view symbol) {
  std::map<std::uint64_t, ir::type> members;
  for (const ir::instruction& in : f.instructions) {
    if (in.op == ir::opcode::argument) members.emplace(in.immediate, in.type);
  }
  std::string text = fmt::format("struct __align__(8) {}_arguments {{\n", symbol);
  std::uint64_t next = 0;
  const auto skip_to = [&](std::uint64_t offset) {
    if (offset > next) text += fmt::format("  char unused{}[{}];\n", next, offset - next);
  };
  for (const auto& [offset, type] : members) {
    skip_to(offset);
    text += fmt::format("  {} {};\n", ir::name_of(type), argument_name(f.metadata, offset));
    next = offset + ir::size_of(type);
  }
  skip_to(f.metadata.argument_bytes);
  return text + "};\n";
}

std::string tables(const ir::function& f, std::string_view symbol) {
  std::set<std::uint64_t> used;
  for (const ir::instruction& in : f.instructions) {
    if (in.op == ir::opcode::table) used.insert(in.immediate);
  }
  std::string text;
  for (const std::uint64_t n : used) {
    text += fmt::format("static __device__ const __align__({}) char {}[] = {};\n", ir::max_alignment,
                        table_name(symbol, n), support::quote(f.strings[n]));
  }
  return text;
}

std::string further_parameters(const ir::metadata& kernel) {
  std::string text;
  for (std::size_t n = 0; n < kernel.tensor_maps.size(); ++n)
    text += ", const __grid_constant__ kj_tensor_map " + tensor_map_name(n);
  return kernel.tiling.takes_tickets ? fmt::format("{}, u32 {}", text, counter_name) : text;
}

/// CUDA can only state a bound on the product. The launcher checks the rest.
std::string launch_bounds(const ir::declared_properties& declared) {
  const std::uint32_t most = ir::declared_items(declared);
  if (most == 0) return "";
  if (declared.min_work_groups_per_unit == 0) return fmt::format("__launch_bounds__({}) ", most);
  return fmt::format("__launch_bounds__({}, {}) ", most, declared.min_work_groups_per_unit);
}

}  // namespace

std::string emit(std::span<const compile_input> inputs, const target& for_target) {
  std::string kernels;
  for (const compile_input& input : inputs) {
    const ir::function& f = *input.lowered;
    kernels += fmt::format("\n// {}: {}\n{}{}", support::quote(f.metadata.name), describe(input.facts),
                           tables(f, input.symbol), argument_struct(f, input.symbol));
    if (f.metadata.tiling.takes_tickets)
      kernels +=
          fmt::format("static __device__ u32 {}[{}];\n", counters_name(input.symbol), ir::ticket_counters);
    const kernel_body body = emit_body(f, input.symbol, for_target.cuda_arch, input.line_info);
    kernels += body.pieces;
    if (input.line_info && f.locations.size() > 1) kernels += line_directive(f.locations[1]);
    kernels += fmt::format("extern \"C\" __global__ void {0}{1}(const {3}{1}_arguments in{4}) {{\n{2}}}\n",
                           launch_bounds(f.metadata.declared), input.symbol, body.statements,
                           ir::contains(f, ir::opcode::argument_memory) ? "__grid_constant__ " : "",
                           further_parameters(f.metadata));
  }
  return prelude_for(kernels, for_target.cuda_arch) + kernels;
}

}  // namespace kerjit::jit::cuda
