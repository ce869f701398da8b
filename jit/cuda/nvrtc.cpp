#include "jit/cuda/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>

#include "jit/cuda/miscompiles.hpp"
#include "support/process.hpp"

namespace kerjit::jit::cuda {
namespace {

const std::filesystem::path& path_of(const nvrtc_location& location) {
  if (!location.library.empty()) return location.library;
  throw error{errc::feature_not_supported,
              fmt::format("compiling for CUDA needs NVRTC, which was not found. Looked for {}. Install the "
                          "CUDA toolkit, {}, or set KERJIT_NVRTC to the library's path.",
                          location.looked_for, location.remedy)};
}

/// Returns what dlopen or dlsym gave, unless it failed.
void* loaded(void* result) {
  if (result != nullptr) return result;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message per thread.
  throw error{errc::feature_not_supported, fmt::format("cannot load NVRTC: {}", ::dlerror())};
}

errc classify(nvrtcResult result) {
  return result == NVRTC_ERROR_OUT_OF_MEMORY ? errc::memory_allocation : errc::build;
}

}  // namespace

nvrtc::nvrtc(const nvrtc_location& location) {
  void* const library = loaded(::dlopen(path_of(location).c_str(), RTLD_LAZY | RTLD_LOCAL));
  support::watch_for_exit();
#define KJ_RESOLVE(name) api_.name = reinterpret_cast<decltype(api_.name)>(loaded(::dlsym(library, #name)));
  KJ_NVRTC_FUNCTIONS(KJ_RESOLVE)
#undef KJ_RESOLVE
  set_flow_callback_ =
      reinterpret_cast<decltype(set_flow_callback_)>(::dlsym(library, "nvrtcSetFlowCallback"));
  check(api_.nvrtcVersion(&major_, &minor_));
  int count = 0;
  check(api_.nvrtcGetNumSupportedArchs(&count));
  architectures_.resize(static_cast<std::size_t>(count));
  check(api_.nvrtcGetSupportedArchs(architectures_.data()));

  // NVRTC opens this by name alone, which finds it only on the loader's path or if it is already loaded.
  const std::string builtins = fmt::format("libnvrtc-builtins.so.{}.{}", major_, minor_);
  std::error_code unreadable;
  ::dlopen(std::filesystem::canonical(location.library, unreadable).replace_filename(builtins).c_str(),
           RTLD_LAZY);
}

void nvrtc::check(nvrtcResult result) const {
  if (result != NVRTC_SUCCESS) {
    throw error{classify(result), fmt::format("NVRTC failed: {}", api_.nvrtcGetErrorString(result))};
  }
}

bool nvrtc::knows(const target& for_target) const {
  return std::ranges::binary_search(architectures_, for_target.cuda_arch);
}

void nvrtc::check_driver(int driver_version) const {
  if (can_load(driver_version, major_)) return;
  throw error{
      errc::feature_not_supported,
      fmt::format(
          "{}, and cannot load the code of NVRTC {}.{}: update it, {}, or set KERJIT_NVRTC to an NVRTC {}",
          describe_driver(driver_version), major_, minor_, how_to_install_nvrtc(driver_version),
          driver_version / 1000)};
}

std::vector<std::string> nvrtc::options_for(const target& for_target, const program_options& how) const {
  const auto later = std::ranges::upper_bound(architectures_, for_target.cuda_arch);
  if (later == architectures_.begin()) {
    throw error{errc::feature_not_supported,
                fmt::format("NVRTC {}.{} cannot compile for {}; it knows sm_{}", major_, minor_,
                            for_target.name, fmt::join(architectures_, ", sm_"))};
  }
  // Hopper's matrix instructions exist only in code that gives up running on later GPUs, which a cubin does
  // anyway.
  const std::string name = target::cuda(*(later - 1)).name + (for_target.cuda_arch == 90 ? "a" : "");
  std::vector<std::string> options{"--gpu-architecture=" + name, "--fmad=false", "--modify-stack-limit=false",
                                   "--disable-warnings", "--ptxas-options=-v"};
  if (version() >= std::pair{12, 4}) options.emplace_back("--minimal");
  // NVRTC's own cache would store everything a second time, and its hits have no register counts.
  if (version() >= std::pair{12, 9}) options.emplace_back("--no-cache");
  std::ranges::move(how.command_line(major_), std::back_inserter(options));
  return options;
}

nvrtc::output nvrtc::compile(const std::string& source, const target& for_target, product wanted,
                             program_options how, const demand_query& urgency) const {
  std::vector<std::string> options = options_for(for_target, how);
  output result = compile_with(options, source, for_target, wanted, urgency);
  if (wanted == product::ptx) {
    // A driver's assembler will finish it, out of sight.
    result.code = mend_ptx(result.code);
    return result;
  }
  const auto is_wrong = [&] {
    return (may_negate_shifts(version(), for_target.cuda_arch) && has_negated_shift(result.code)) ||
           (for_target.cuda_arch >= 90 && has_clamp_with_test(result.code));
  };
  if (!is_wrong()) return result;
  const std::string ptx = mend_ptx(compile_with(options, source, for_target, product::ptx, urgency).code);
  how.line_info = false;  // The PTX has its lines.
  options = options_for(for_target, how);
  options.emplace_back(ptx_mended);
  result = compile_with(options, source_of_ptx(ptx), for_target, wanted, urgency);
  if (!is_wrong()) return result;
  throw error{errc::build, fmt::format("NVRTC {}.{} assembles this kernel with an instruction that is known "
                                       "to be wrong; try a later NVRTC",
                                       major_, minor_)};
}

void nvrtc::warm_up() const {
  if (is_warm_) return;
  // For a virtual architecture, so that the assembler does not run.
  const target earliest = target::cuda(architectures_.at(0));
  std::vector<std::string> options = options_for(earliest, {});
  options.front() = fmt::format("--gpu-architecture=compute_{}", earliest.cuda_arch);
  static_cast<void>(compile_with(options, "__global__ void nothing() {}", earliest, product::ptx));
}

nvrtcResult nvrtc::run(nvrtcProgram program, const std::vector<std::string>& options,
                       const demand_query& urgency) const {
  std::vector<const char*> arguments(options.size());
  std::ranges::transform(options, arguments.begin(), &std::string::c_str);
  struct flow {
    const demand_query* urgency;
    std::optional<front_end::turn> parsing = std::nullopt;
    bool is_given_up = false;  ///< NVRTC asks that the answer never changes back.
  } state{&urgency};
  if (set_flow_callback_ != nullptr) {
    // NVRTC first calls it when it has parsed the program.
    const auto on_progress = [](void* payload, void* /*unused*/) {
      flow& own = *static_cast<flow*>(payload);
      own.parsing.reset();
      own.is_given_up |= (*own.urgency)() == demand::none;
      return own.is_given_up ? 1 : 0;
    };
    check(set_flow_callback_(program, on_progress, &state));
    state.parsing.emplace(front_end_, urgency);
  }
  if (urgency() == demand::none) throw given_up();
  return api_.nvrtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data());
}

nvrtc::output nvrtc::compile_with(const std::vector<std::string>& options, const std::string& source,
                                  const target& for_target, product wanted,
                                  const demand_query& urgency) const {
  output result{.code = {}, .log = {}, .options = options};
  nvrtcProgram program = nullptr;
  check(api_.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(api_.nvrtcDestroyProgram)> owner{&program,
                                                                                api_.nvrtcDestroyProgram};
  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
  };
  const auto as_text = [](const std::string& bytes) { return bytes.substr(0, bytes.find('\0')); };

  const nvrtcResult status = run(program, options, urgency);
  result.log = as_text(fetch(api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog));
  const auto ptx = [&] { return as_text(fetch(api_.nvrtcGetPTXSize, api_.nvrtcGetPTX)); };
  if (status != NVRTC_SUCCESS) {
    const std::string message =
        fmt::format("NVRTC failed for {} with {}:\n{}\nThe generated source:\n{}", for_target.name,
                    api_.nvrtcGetErrorString(status), result.log, source);
    if (status != NVRTC_ERROR_COMPILATION) throw error{classify(status), message};
    result.code = ptx();
    throw refusal{message, std::move(result)};
  }
  if (!is_warm_.exchange(true)) support::watch_for_exit();
  result.code = wanted == product::cubin ? fetch(api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN) : ptx();
  return result;
}

}  // namespace kerjit::jit::cuda
