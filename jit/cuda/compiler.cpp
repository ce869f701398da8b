#include "jit/cuda/compiler.hpp"

#include <fmt/core.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <charconv>
#include <mutex>
#include <optional>

#include "dsl/ir/print.hpp"
#include "jit/analysis/inline_ptx.hpp"
#include "jit/cuda/body.hpp"
#include "jit/cuda/emit.hpp"
#include "jit/cuda/miscompiles.hpp"
#include "jit/cuda/nvrtc.hpp"
#include "jit/cuda/ptx_errors.hpp"
#include "support/compiler_threads.hpp"
#include "support/process.hpp"

namespace kerjit::jit::cuda {
namespace {

/// The number that precedes the first `label`.
std::uint32_t number_before(std::string_view label, std::string_view report) {
  const std::size_t end = report.find(label);
  if (end == std::string_view::npos) return 0;
  std::uint32_t number = 0;
  std::from_chars(report.data() + (report.rfind(' ', end - 1) + 1), report.data() + end, number);
  return number;
}

/// Reads the assembler's report:
///     Function properties for SYMBOL
///         0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
///     Used 10 registers, ...
resource_usage usage_of(const compile_input& kernel, std::string_view log) {
  const std::size_t start = log.find(fmt::format("Function properties for {}\n", kernel.symbol));
  const std::string_view report = log.substr(std::min(start, log.size()));
  resource_usage usage{.registers = number_before(" registers", report),
                       .spill_bytes = number_before(" bytes spill stores", report),
                       .stack_bytes = number_before(" bytes stack frame", report),
                       .launcher_bytes = launcher_bytes(kernel.lowered->metadata)};
  const std::string piece = piece_prefix(kernel.symbol);
  std::uint32_t piece_stack_bytes = 0;
  for (std::size_t at = log.find(piece); at != std::string_view::npos; at = log.find(piece, at + 1)) {
    usage.spill_bytes += number_before(" bytes spill stores", log.substr(at));
    piece_stack_bytes = std::max(piece_stack_bytes, number_before(" bytes stack frame", log.substr(at)));
  }
  usage.stack_bytes += piece_stack_bytes;
  return usage;
}

class nvrtc_compiler final : public compiler {
 public:
  nvrtc_compiler(std::string given, driver_query driver_version)
      : given_{std::move(given)}, driver_version_{std::move(driver_version)} {}

  [[nodiscard]] std::string identity() const override { return location(false).identity; }

  void prepare() const override {
    try {
      if (identity().empty() || is_warm()) return;
      support::run_on_compiler_threads(1, [this](std::size_t) {
        if (!support::is_exiting()) library().warm_up();
      });
    } catch (const error&) {  // NOLINT(bugprone-empty-catch): `compile` tries again
    }
  }

  [[nodiscard]] bool must_be_prepared() const override { return true; }

  [[nodiscard]] std::string_view remark_on(std::span<const std::string> options) const override {
    if (std::ranges::count(options, ptx_mended) == 0) return "";
    return "assembled again from mended PTX, as ptxas had made an instruction that is known to be wrong";
  }

  [[nodiscard]] compiled_program compile(std::span<const compile_input> inputs,
                                         const target& for_target) const override {
    const std::string source = emit(inputs, for_target);
    compiled_program program;
    for (const compile_input& kernel : inputs) {
      program.kernels.push_back(
          {inputs.size() == 1 ? source : emit({&kernel, 1}, for_target), {}, kernel.lowered->strings});
      kernel.show_source(program.kernels.back().generated_source);
    }
    nvrtc::output output = compile_naming(inputs, source, for_target);
    const auto code = std::as_bytes(std::span{output.code});
    program.image.assign(code.begin(), code.end());
    program.options = std::move(output.options);
    for (std::size_t n = 0; n < inputs.size(); ++n)
      program.kernels[n].usage = usage_of(inputs[n], output.log);
    return program;
  }

 private:
  [[nodiscard]] nvrtc::output compile_naming(std::span<const compile_input> inputs, const std::string& source,
                                             const target& for_target) const {
    const ir::function& first = *inputs.front().lowered;
    try {
      const nvrtc& loaded = library();
      loaded.check_driver(driver_version_());
      const auto how = program_options::of(inputs);
      const auto urgency = [&] { return greatest_demand(inputs, &compile_input::demand); };
      if (loaded.knows(for_target))
        return loaded.compile(source, for_target, nvrtc::product::cubin, how, urgency);
      // The driver of a GPU that is newer than NVRTC finishes the work, from text that ends in a null.
      nvrtc::output portable = loaded.compile(source, for_target, nvrtc::product::ptx, how, urgency);
      portable.code += '\0';
      return portable;
    } catch (const nvrtc::refusal& failure) {
      const std::string blame = inputs.size() == 1 && inputs.front().demand() != demand::none
                                    ? find_wrong_ptx(inputs.front(), for_target)
                                    : "";
      throw ir::kernel_error(failure.code(), first.metadata, blame + failure.what());
    } catch (const error& failure) {
      throw ir::kernel_error(failure.code(), first.metadata, failure.what());
    }
  }

  /// Compiles a kernel that has failed once more, in a form that shows where its inline PTX went.
  [[nodiscard]] std::string find_wrong_ptx(const compile_input& kernel, const target& for_target) const {
    if (std::ranges::none_of(kernel.lowered->instructions, is_inline_ptx)) return "";
    const ir::function labelled = label_inline_ptx(*kernel.lowered);
    const compile_input with_lines{&labelled, kernel.facts, kernel.symbol, true};
    try {
      static_cast<void>(library().compile(emit({&with_lines, 1}, for_target), for_target, nvrtc::product::ptx,
                                          program_options::of({&with_lines, 1})));
      return "";
    } catch (const nvrtc::refusal& again) {
      return blame_inline_ptx(*kernel.lowered, again.remains.code, again.remains.log);
    }
  }

  /// A search can fail for a passing reason, such as a lack of file descriptors, so `insists` repeats one.
  nvrtc_location location(bool insists) const {
    const std::scoped_lock lock{location_mutex_};
    if (!location_ || (insists && location_->library.empty()))
      location_ = find_nvrtc(given_, driver_version_());
    return *location_;
  }

  bool is_warm() const {
    const std::scoped_lock lock{library_mutex_};
    return library_ && library_->is_warm();
  }

  const nvrtc& library() const {
    const std::scoped_lock lock{library_mutex_};
    if (!library_) library_.emplace(location(true));
    return *library_;
  }

  std::string given_;
  driver_query driver_version_;
  mutable std::mutex location_mutex_;
  mutable std::optional<nvrtc_location> location_;
  mutable std::mutex library_mutex_;
  mutable std::optional<nvrtc> library_;
};

}  // namespace

std::unique_ptr<compiler> make_compiler(std::string nvrtc_library, driver_query driver_version) {
  return std::make_unique<nvrtc_compiler>(std::move(nvrtc_library), std::move(driver_version));
}

std::string to_ptx(const std::string& generated_source, const target& for_target, const program_options& how,
                   const std::string& nvrtc_library) {
  return nvrtc{find_nvrtc(nvrtc_library)}
      .compile(generated_source, for_target, nvrtc::product::ptx, how)
      .code;
}

}  // namespace kerjit::jit::cuda
