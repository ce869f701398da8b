#include "jit/cpu/llvm/announce.hpp"

#include <fcntl.h>
#include <llvm-c/Object.h>
#include <llvm-c/OrcEE.h>
#include <unistd.h>

#include <sstream>
#include <system_error>

#include "jit/cache/file.hpp"
#include "jit/cpu/llvm/handles.hpp"

namespace kerjit::jit::cpu {
namespace {

std::uint64_t size_of_symbol(std::span<const std::byte> object, const std::string& name) {
  const owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer> bytes{LLVMCreateMemoryBufferWithMemoryRange(
      reinterpret_cast<const char*>(object.data()), object.size(), "", 0)};
  char* failure = nullptr;
  const owned<LLVMBinaryRef, LLVMDisposeBinary> binary{LLVMCreateBinary(bytes.get(), nullptr, &failure)};
  if (!binary) throw error{errc::build, "LLVM could not read an object file: " + take_message(failure)};
  const owned<LLVMSymbolIteratorRef, LLVMDisposeSymbolIterator> symbol{
      LLVMObjectFileCopySymbolIterator(binary.get())};
  for (; LLVMObjectFileIsSymbolIteratorAtEnd(binary.get(), symbol.get()) == 0;
       LLVMMoveToNextSymbol(symbol.get())) {
    if (LLVMGetSymbolName(symbol.get()) == name) return LLVMGetSymbolSize(symbol.get());
  }
  return 0;
}

}  // namespace

LLVMOrcLLJITBuilderRef builder_with_debugger_support() {
  LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
  const auto make_layer = [](void* /*context*/, LLVMOrcExecutionSessionRef session, const char* /*triple*/) {
    LLVMOrcObjectLayerRef layer = LLVMOrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager(session);
    LLVMOrcRTDyldObjectLinkingLayerRegisterJITEventListener(layer, LLVMCreateGDBRegistrationListener());
    return layer;
  };
  LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(builder, make_layer, nullptr);
  return builder;
}

void announce_to_perf(std::span<const std::byte> object, const std::string& symbol, std::uint64_t address) {
  std::ostringstream entry;
  entry << std::hex << address << ' ' << size_of_symbol(object, symbol) << ' ' << symbol << '\n';
  const std::string line = entry.str();
  try {
    // perf looks nowhere else. Anyone may have put a link there.
    cache::file{"/tmp/perf-" + std::to_string(::getpid()) + ".map",
                O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW}
        .write(std::as_bytes(std::span{line}));
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the kernel only lacks its name
  }
}

}  // namespace kerjit::jit::cpu
