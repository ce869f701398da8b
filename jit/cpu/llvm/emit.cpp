#include "jit/cpu/llvm/emit.hpp"

#include <array>
#include <string>
#include <string_view>

#include "jit/cpu/abi.hpp"
#include "jit/cpu/llvm/control.hpp"
#include "jit/cpu/llvm/line_table.hpp"

namespace kerjit::jit::cpu {
namespace {

enum parameter : std::uint8_t { arguments, context, memory, dynamic_memory, count };

LLVMValueRef declare_entry(LLVMModuleRef module, const kernel_plan& plan, const isa& set) {
  LLVMContextRef llvm = LLVMGetModuleContext(module);
  LLVMTypeRef pointer = LLVMPointerTypeInContext(llvm, 0);
  std::array types{pointer, pointer, pointer, pointer, LLVMInt64TypeInContext(llvm)};
  LLVMValueRef entry =
      LLVMAddFunction(module, plan.symbol.c_str(),
                      LLVMFunctionType(LLVMVoidTypeInContext(llvm), types.data(), types.size(), 0));

  const auto promise = [&](parameter p, std::string_view name, std::uint64_t n = 0) {
    LLVMAddAttributeAtIndex(entry, p + 1, attribute(entry, name, n));
  };
  for (const parameter p : {arguments, context, memory}) promise(p, "noalias");
  if (!plan.function.metadata.uses.clusters) promise(dynamic_memory, "noalias");
  for (const parameter p : {memory, dynamic_memory}) promise(p, "align", ir::max_alignment);
  for (const parameter p : {arguments, context}) promise(p, "align", alignof(std::int64_t));
  promise(arguments, "dereferenceable", plan.function.metadata.argument_bytes);
  promise(context, "dereferenceable", sizeof(group_context));

  LLVMAddAttributeAtIndex(entry, LLVMAttributeFunctionIndex, attribute(entry, "nounwind"));
  const std::string register_bits = std::to_string(8 * set.register_bytes);
  LLVMAddTargetDependentFunctionAttr(entry, "prefer-vector-width", register_bits.c_str());
  LLVMAddTargetDependentFunctionAttr(entry, "min-legal-vector-width", register_bits.c_str());
  // A frame larger than its thread's stack must hit the guard page.
  LLVMAddTargetDependentFunctionAttr(entry, "probe-stack", "inline-asm");
  return entry;
}

}  // namespace

std::uint64_t emit_kernel(LLVMModuleRef module, const kernel_plan& plan, const isa& set) {
  LLVMValueRef entry = declare_entry(module, plan, set);
  code c{entry, set};
  const auto get = [&](parameter p) { return c.wrap(LLVMGetParam(entry, p)); };
  std::vector<LLVMMetadataRef> lines;
  if (plan.line_info) lines = make_line_table(entry, plan);
  std::uint64_t own_bytes = 0;
  const auto run_group = [&](term group) {
    own_bytes = emit_group(c, plan,
                           {get(arguments),
                            get(context),
                            get(memory),
                            get(dynamic_memory),
                            group,
                            get(count),
                            {},
                            {},
                            false,
                            lines});
  };
  if (ir::contains(plan.function, ir::opcode::run_length)) {
    run_group(get(count).like(0));
  } else {
    c.repeat(get(count), run_group);
  }
  LLVMBuildRetVoid(c.builder());
  return ir::round_up(own_bytes + plan.static_local_bytes, ir::local_alignment_of(plan.function.metadata));
}

}  // namespace kerjit::jit::cpu
