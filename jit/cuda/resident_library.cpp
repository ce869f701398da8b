#include "jit/cuda/resident_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <kerjit/error.hpp>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string_view>

#include "jit/exit_delay.hpp"

namespace kerjit::jit::cuda {
namespace {

std::atomic<unsigned> teardowns{0};

/// Returns what dlopen or dlsym gave, unless it failed.
void* loaded(void* result) {
  if (result != nullptr) return result;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message per thread.
  throw error{errc::feature_not_supported, fmt::format("cannot load NVRTC: {}", ::dlerror())};
}

/// Handlers run last to first, so this one runs straight after the destructors that loading registers.
void* load_noting_teardown(const std::filesystem::path& path) {
  static_cast<void>(std::atexit([] { ++teardowns; }));
  return loaded(::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL));
}

std::uintptr_t dynamic_entry(const link_map& library, Elf64_Sxword tag) {
  const Elf64_Dyn* entry = library.l_ld;
  while (entry->d_tag != tag && entry->d_tag != DT_NULL) ++entry;
  return entry->d_un.d_val;
}

int ignore_destructor(void (* /*destroy*/)(void*), void* /*object*/, void* /*library*/) { return 0; }

/// NVRTC constructs more static objects in the middle of a compilation, so no handler of ours can be sure to
/// run before their destructors. Its calls of __cxa_atexit are redirected, and those objects never end.
void keep_later_statics(void* handle) {
  const link_map* library = nullptr;
  ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library));
  const auto* const names = reinterpret_cast<const char*>(dynamic_entry(*library, DT_STRTAB));
  const auto* const symbols = reinterpret_cast<const Elf64_Sym*>(dynamic_entry(*library, DT_SYMTAB));
  const std::span imports{reinterpret_cast<const Elf64_Rela*>(dynamic_entry(*library, DT_JMPREL)),
                          dynamic_entry(*library, DT_PLTRELSZ) / sizeof(Elf64_Rela)};
  const auto page_bytes = static_cast<std::uintptr_t>(::getpagesize());
  for (const Elf64_Rela& each : imports) {
    if (std::string_view{names + symbols[ELF64_R_SYM(each.r_info)].st_name} != "__cxa_atexit") continue;
    const std::uintptr_t slot = library->l_addr + each.r_offset;
    if (::mprotect(reinterpret_cast<void*>(slot & -page_bytes), page_bytes, PROT_READ | PROT_WRITE) == 0)
      *reinterpret_cast<decltype(&ignore_destructor)*>(slot) = ignore_destructor;
  }
}

}  // namespace

resident_library::resident_library(const std::filesystem::path& path)
    : teardowns_before_{teardowns}, handle_{load_noting_teardown(path)} {
  wait_for_delays_at_exit();
  keep_later_statics(handle_);
}

void* resident_library::symbol(const char* name) const { return loaded(::dlsym(handle_, name)); }

bool resident_library::is_torn_down() const { return teardowns != teardowns_before_; }

void resident_library::unload() const { ::dlclose(handle_); }

}  // namespace kerjit::jit::cuda
