#include "jit/cpu/compiler.hpp"

#include <dlfcn.h>

#include <kerjit/error.hpp>

#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "jit/analysis/weight.hpp"
#include "jit/cpu/llvm_module.hpp"

namespace kerjit::jit::cpu {
namespace {

/// Found while libkerjit loads: the loader's name for it may be relative to a directory that is left later.
const std::filesystem::path& module_path = *[] {
  static const char in_this_library = 0;
  Dl_info library{};
  ::dladdr(&in_this_library, &library);
  std::error_code ignored;
  return new std::filesystem::path{
      std::filesystem::canonical(library.dli_fname, ignored).replace_filename(KJ_LLVM_MODULE)};
}();

std::uint64_t item_weight(const ir::function& f) {
  std::uint64_t weight = 1;
  for (const ir::instruction& in : f.instructions) {
    if (in.op == ir::opcode::loop) return 0;
    // Atomics and printing go lane by lane.
    weight += ir::is_atomic(in.op) || in.op == ir::opcode::print ? 256 : weight_of(in);
  }
  return weight;
}

class llvm_compiler final : public compiler {
 public:
  [[nodiscard]] std::string identity() const override {
    std::error_code ignored;
    return std::filesystem::exists(module_path, ignored) ? "LLVM " KJ_LLVM_VERSION : "";
  }

  [[nodiscard]] compiled_program compile(std::span<const compile_input> inputs,
                                         const target& for_target) const override {
    const isa& set = isa_named(for_target.name);
    std::vector<kernel_plan> plans;
    for (const compile_input& input : inputs) plans.push_back(plan_kernel(input, set));
    const llvm_module& llvm = llvm_module::open();
    // LLVM cannot be interrupted.
    if (greatest_demand(inputs, &compile_input::demand) == demand::none) throw given_up();
    compiled_program program = llvm.compile(plans, set);
    for (std::size_t n = 0; n < inputs.size(); ++n) {
      resource_usage& usage = program.kernels[n].usage;
      usage.item_weight = item_weight(*inputs[n].lowered);
      usage.joins_groups = plans[n].function.metadata.index == ir::index_kind::nd_range &&
                           ir::contains(plans[n].function, ir::opcode::run_length);
    }
    return program;
  }
};

}  // namespace

const llvm_module& llvm_module::open() {
  static const llvm_module* const opened = [] {
    void* library = ::dlopen(module_path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* entry = library != nullptr ? ::dlsym(library, "kerjit_llvm_module") : nullptr;
    if (entry == nullptr) {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message per thread.
      const std::string cause = ::dlerror();
      throw error{errc::feature_not_supported, "cannot load the CPU back end: " + cause};
    }
    return reinterpret_cast<decltype(&kerjit_llvm_module)>(entry)();
  }();
  return *opened;
}

std::unique_ptr<compiler> make_compiler() { return std::make_unique<llvm_compiler>(); }

}  // namespace kerjit::jit::cpu
