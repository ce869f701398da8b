#include "jit/cpu/llvm/compile.hpp"

#include <llvm-c/Analysis.h>
#include <llvm-c/Linker.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <algorithm>
#include <string>
#include <utility>

#include "jit/cpu/llvm/diagnostics.hpp"
#include "jit/cpu/llvm/emit.hpp"
#include "jit/cpu/llvm/handles.hpp"
#include "jit/cpu/llvm/operations/code.hpp"

namespace kerjit::jit::cpu {
namespace {

constexpr const char* triple = "x86_64-unknown-linux-gnu";

/// The code is vector code already, so a short list does nearly all that -O2 would, in much less time.
constexpr const char* passes =
    "function(lower-expect,sroa,early-cse,simplifycfg,loop-mssa(loop-rotate,licm),loop(indvars),"
    "instcombine<no-verify-fixpoint>,early-cse<memssa>,simplifycfg,loop-mssa(licm))";

/// In instructions. Past it, LLVM's optimisations take time that grows with the square of a kernel's size.
constexpr ir::value largest_optimised_kernel = 12'000;
constexpr const char* fewest_passes = "function(lower-expect,sroa,early-cse)";

/// Past these, so do promoting variables and allocating registers.
bool is_too_large_for_registers(const kernel_plan& plan) {
  constexpr ir::value most_instructions = 100'000;
  constexpr std::ptrdiff_t most_regions = 2'000;
  const ir::function& f = plan.function;
  return f.size() > most_instructions ||
         std::ranges::count(f.instructions, ir::opcode::end, &ir::instruction::op) > most_regions;
}

/// Each call of the checker takes all vector registers. Around many of them, allocating registers well takes
/// most of the compiler's time, and gains little beside the time of the calls.
bool gains_from_registers(const kernel_plan& plan) {
  constexpr std::ptrdiff_t most_notices = 64;
  return !is_too_large_for_registers(plan) &&
         std::ranges::count(plan.function.instructions, ir::opcode::notify, &ir::instruction::op) <=
             most_notices;
}

using module_owner = owned<LLVMModuleRef, LLVMDisposeModule>;
using machine_owner = owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine>;

machine_owner make_machine(const isa& set, LLVMCodeGenOptLevel level) {
  return machine_owner{LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), triple,
                                               std::string{set.llvm_cpu}.c_str(), "", level, LLVMRelocPIC,
                                               LLVMCodeModelSmall)};
}

module_owner make_module(LLVMContextRef context, LLVMTargetMachineRef machine) {
  module_owner module{LLVMModuleCreateWithNameInContext("kerjit", context)};
  LLVMSetTarget(module.get(), triple);
  LLVMSetModuleDataLayout(
      module.get(),
      owned<LLVMTargetDataRef, LLVMDisposeTargetData>{LLVMCreateTargetDataLayout(machine)}.get());
  return module;
}

compiled_kernel build_kernel(LLVMModuleRef module, LLVMTargetMachineRef machine, const kernel_plan& plan,
                             const isa& set, bool runs_passes) {
  compiled_kernel kernel;
  kernel.usage.launcher_bytes = emit_kernel(module, plan, set);
  kernel.usage.static_local_bytes = plan.static_local_bytes;
  kernel.messages = plan.function.strings;

  char* report = nullptr;
  const bool is_broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &report) != 0;
  const std::string defects = take_message(report);
  if (is_broken) {
    const std::string source = take_message(LLVMPrintModuleToString(module));
    plan.show_source(source);
    throw error{errc::build, "LLVM refused a kernel:\n" + defects + source};
  }

  const owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options{
      LLVMCreatePassBuilderOptions()};
  const bool is_huge = plan.function.size() > largest_optimised_kernel;
  if (runs_passes)
    check(LLVMRunPasses(module, is_huge ? fewest_passes : passes, machine, options.get()),
          "optimise a kernel");
  LLVMValueRef entry = LLVMGetNamedFunction(module, plan.symbol.c_str());
  diagnostics::ask_for_frame_size(entry);
  if (is_huge) {
    for (const char* name : {"optnone", "noinline"})
      LLVMAddAttributeAtIndex(entry, LLVMAttributeFunctionIndex, attribute(entry, name));
  }
  kernel.generated_source = take_message(LLVMPrintModuleToString(module));
  plan.show_source(kernel.generated_source);
  return kernel;
}

std::vector<std::byte> emit_object(LLVMModuleRef module, LLVMTargetMachineRef machine) {
  char* failure = nullptr;
  LLVMMemoryBufferRef buffer = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &failure, &buffer) != 0) {
    throw error{errc::build, "LLVM could not generate code: " + take_message(failure)};
  }
  const owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer> owner{buffer};
  const auto* first = reinterpret_cast<const std::byte*>(LLVMGetBufferStart(buffer));
  return {first, first + LLVMGetBufferSize(buffer)};
}

}  // namespace

compiled_program compile_object(std::span<const kernel_plan> plans, const isa& set) {
  const owned<LLVMContextRef, LLVMContextDispose> context{LLVMContextCreate()};
  diagnostics reports{context.get()};
  const bool runs_passes = !std::ranges::all_of(plans, is_too_large_for_registers);
  const bool uses_registers = std::ranges::any_of(plans, gains_from_registers);
  const machine_owner machine =
      make_machine(set, uses_registers ? LLVMCodeGenLevelLess : LLVMCodeGenLevelNone);
  compiled_program program;
  program.options = {"-mcpu=" + std::string{set.llvm_cpu}};
  module_owner whole;
  for (const kernel_plan& plan : plans) {
    module_owner one = make_module(context.get(), machine.get());
    program.kernels.push_back(build_kernel(one.get(), machine.get(), plan, set, runs_passes));
    if (!whole) {
      whole = std::move(one);
    } else if (LLVMLinkModules2(whole.get(), one.release()) != 0) {
      throw error{errc::internal, "two kernels of one program share the symbol " + plan.symbol};
    }
  }
  if (whole) program.image = emit_object(whole.get(), machine.get());
  reports.check();
  for (std::size_t n = 0; n < plans.size(); ++n)
    program.kernels[n].usage.stack_bytes = reports.frame_bytes(plans[n].symbol);
  return program;
}

}  // namespace kerjit::jit::cpu
