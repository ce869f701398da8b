// What each back end's compiler offers: lowered IR in, bytes out. Neither needs a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dsl/ir/function.hpp"
#include "jit/demand.hpp"
#include "jit/passes/pass.hpp"
#include "jit/variants/target.hpp"
#include "jit/variants/variant.hpp"
#include "support/settings.hpp"

namespace kerjit::jit {

/// Is shown a kernel's generated source before the compiler, which may fail or never finish, works on it.
using source_observer = std::function<void(std::string_view)>;

struct compile_input {
  const ir::function* lowered;
  launch_facts facts;
  std::string symbol;  ///< A C identifier, unique in the program.
  bool line_info = false;
  source_observer show_source = [](std::string_view) {};
  pass_runner passes{};  ///< For those that the back end has of its own.
  demand_query demand = needed_now;
};

struct resource_usage {
  std::uint32_t registers = 0;
  std::uint32_t spill_bytes = 0;
  std::uint32_t stack_bytes = 0;
  /// Bytes that the launcher provides besides scratch and local_span arguments. On CUDA: dynamic shared
  /// memory, for static work-group memory above 48 KiB. On the CPU: each group's working memory.
  std::uint64_t launcher_bytes = 0;
  std::uint64_t static_local_bytes =
      0;  ///< On the CPU, the end of `launcher_bytes` that is work-group memory.
  /// On the CPU, roughly the instructions that one item runs; 0 if the kernel has a loop.
  std::uint64_t item_weight = 0;
  bool joins_groups = false;  ///< On the CPU: neighbouring groups are faster in one call than apart.

  friend bool operator==(const resource_usage&, const resource_usage&) = default;
};

struct compiled_kernel {
  std::string generated_source;  ///< This kernel's alone, complete enough to compile.
  resource_usage usage;
  std::vector<std::string> messages;  ///< What a fault record's `message` indexes.
};

struct compiled_program {
  std::vector<std::byte> image;  ///< A cubin, PTX or an object file.
  std::vector<std::string> options;
  std::vector<compiled_kernel> kernels;  ///< In the inputs' order.
};

/// Gives the version of the driver that will load the code, in the back end's own terms; 0 if unknown.
using driver_query = std::function<int()>;

/// Thread-safe. Constructing one loads nothing.
class compiler {
 public:
  virtual ~compiler() = default;

  /// Changes whenever the compiler's output may. Found without loading it; empty if it is not installed.
  [[nodiscard]] virtual std::string identity() const = 0;

  /// Does now whatever loading must not be under way when the process exits. A failure shows in `compile`.
  virtual void prepare() const {}
  [[nodiscard]] virtual bool must_be_prepared() const { return false; }

  /// What KERJIT_LOG should add about a program that was compiled with these options, if anything.
  [[nodiscard]] virtual std::string_view remark_on(std::span<const std::string> /*options*/) const {
    return "";
  }

  /// Compiles the kernels as one program. Needs a stack of several MiB. Throws errc::build with the log and
  /// the source, or errc::feature_not_supported, naming what was looked for, if there is no compiler.
  [[nodiscard]] virtual compiled_program compile(std::span<const compile_input> inputs,
                                                 const target& for_target) const = 0;
};

/// Each back end's compiler, or null if this build leaves it out. Loads nothing.
#define KJ_BACK_END(name)                                                                      \
  namespace name {                                                                             \
  std::unique_ptr<compiler> installed_compiler(const support::settings&, const driver_query&); \
  }
#include "jit/variants/back_ends.def"
#undef KJ_BACK_END

}  // namespace kerjit::jit
