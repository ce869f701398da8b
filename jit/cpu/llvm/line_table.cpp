#include "jit/cpu/llvm/line_table.hpp"

#include <algorithm>
#include <string_view>

namespace kerjit::jit::cpu {

std::vector<LLVMMetadataRef> make_line_table(LLVMValueRef function, const kernel_plan& plan) {
  LLVMModuleRef module = LLVMGetGlobalParent(function);
  LLVMContextRef context = LLVMGetModuleContext(module);
  const owned<LLVMDIBuilderRef, LLVMDisposeDIBuilder> owner{LLVMCreateDIBuilder(module)};
  LLVMDIBuilderRef builder = owner.get();
  const auto file_of = [&](const ir::location& place) {
    return LLVMDIBuilderCreateFile(builder, place.file.data(), place.file.size(), "", 0);
  };
  constexpr std::string_view version = "Debug Info Version";
  LLVMAddModuleFlag(
      module, LLVMModuleFlagBehaviorWarning, version.data(), version.size(),
      LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(context), LLVMDebugMetadataVersion(), 0)));

  // The first location is the unknown one.
  const std::vector<ir::location>& places = plan.function.locations;
  const ir::location first = places.size() > 1 ? places[1] : ir::location{"kernel", 0};
  LLVMMetadataRef file = file_of(first);
  constexpr std::string_view producer = "kerjit";
  LLVMDIBuilderCreateCompileUnit(builder, LLVMDWARFSourceLanguageC, file, producer.data(), producer.size(), 1,
                                 "", 0, 0, "", 0, LLVMDWARFEmissionFull, 0, 0, 0, "", 0, "", 0);
  LLVMMetadataRef scope = LLVMDIBuilderCreateFunction(
      builder, file, plan.symbol.data(), plan.symbol.size(), "", 0, file, first.line,
      LLVMDIBuilderCreateSubroutineType(builder, file, nullptr, 0, LLVMDIFlagZero), 0, 1, first.line,
      LLVMDIFlagZero, 1);
  LLVMSetSubprogram(function, scope);

  std::vector<LLVMMetadataRef> lines;
  for (const ir::location& each : places) {
    const ir::location& place = each.file.empty() ? first : each;
    lines.push_back(LLVMDIBuilderCreateDebugLocation(
        context, place.line, 0, LLVMDIBuilderCreateLexicalBlockFile(builder, scope, file_of(place), 0),
        nullptr));
  }
  LLVMDIBuilderFinalize(builder);
  return lines;
}

}  // namespace kerjit::jit::cpu
