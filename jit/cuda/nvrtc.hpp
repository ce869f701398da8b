// NVRTC, opened at run time.
#pragma once

#include <nvrtc.h>

#include <kerjit/error.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "jit/cuda/front_end.hpp"
#include "jit/cuda/nvrtc_search.hpp"
#include "jit/cuda/options.hpp"

namespace kerjit::jit::cuda {

#define KJ_NVRTC_FUNCTIONS(X)  \
  X(nvrtcVersion)              \
  X(nvrtcGetErrorString)       \
  X(nvrtcCreateProgram)        \
  X(nvrtcDestroyProgram)       \
  X(nvrtcCompileProgram)       \
  X(nvrtcGetProgramLogSize)    \
  X(nvrtcGetProgramLog)        \
  X(nvrtcGetCUBINSize)         \
  X(nvrtcGetCUBIN)             \
  X(nvrtcGetPTXSize)           \
  X(nvrtcGetPTX)               \
  X(nvrtcGetNumSupportedArchs) \
  X(nvrtcGetSupportedArchs)

/// Thread-safe. The library stays loaded and is never altered, as other code in the process may share it.
class nvrtc {
 public:
  enum class product : std::uint8_t { cubin, ptx };

  struct output {
    std::string code;
    std::string log;  ///< With the assembler's account of each kernel's resources.
    std::vector<std::string> options;
  };

  /// The errc::build for a source that does not compile.
  struct refusal : error {
    refusal(const std::string& message, output left)
        : error{errc::build, message}, remains{std::move(left)} {}
    output remains;  ///< Its code is the PTX, if NVRTC came that far.
  };

  /// Throws errc::feature_not_supported, naming what was looked for.
  explicit nvrtc(const nvrtc_location& location);

  [[nodiscard]] std::pair<int, int> version() const { return {major_, minor_}; }
  [[nodiscard]] bool knows(const target& for_target) const;

  /// Throws errc::feature_not_supported if a driver of this version, unless it is 0, cannot load its code.
  void check_driver(int driver_version) const;

  /// For the latest architecture that it knows and that is not later than the target. Throws errc::build with
  /// the log and the source, or errc::feature_not_supported if there is no such architecture. From NVRTC 12.8
  /// on, it throws soon after the demand has ended.
  [[nodiscard]] output compile(const std::string& source, const target& for_target, product wanted,
                               program_options how = {}, const demand_query& urgency = needed_now) const;

  /// NVRTC constructs static objects during its first compilation, and an exit on another thread would
  /// destroy them under it. This makes it construct them now. Needs a stack of several MiB.
  void warm_up() const;
  [[nodiscard]] bool is_warm() const { return is_warm_; }

 private:
  [[nodiscard]] std::vector<std::string> options_for(const target& for_target,
                                                     const program_options& how) const;
  [[nodiscard]] output compile_with(const std::vector<std::string>& options, const std::string& source,
                                    const target& for_target, product wanted,
                                    const demand_query& urgency = needed_now) const;
  [[nodiscard]] nvrtcResult run(nvrtcProgram program, const std::vector<std::string>& options,
                                const demand_query& urgency) const;
  void check(nvrtcResult result) const;

  struct functions {
#define KJ_MEMBER(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
    KJ_NVRTC_FUNCTIONS(KJ_MEMBER)
#undef KJ_MEMBER
  } api_;
  /// Null before NVRTC 12.8, whose headers do not declare it either.
  nvrtcResult (*set_flow_callback_)(nvrtcProgram, int (*)(void*, void*), void*) = nullptr;
  mutable front_end front_end_;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> architectures_;  ///< Ascending.
  mutable std::atomic<bool> is_warm_ = false;
};

}  // namespace kerjit::jit::cuda
