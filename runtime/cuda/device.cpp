#include "runtime/cuda/device.hpp"

#include <kerjit/error.hpp>

#include <fmt/format.h>

#include <algorithm>

#include "runtime/cuda/kernel_call.hpp"
#include "runtime/cuda/module.hpp"
#include "runtime/cuda/spliced_graph.hpp"
#include "runtime/cuda/stream.hpp"

namespace kerjit::backend::cuda {
namespace {

constexpr int oldest_architecture = 75;
constexpr const char* installed_driver = "libcuda.so.1";

class device final : public backend::device {
 public:
  device(const driver& api, int ordinal) : gpu_{api, ordinal} {}

  [[nodiscard]] const device_limits& limits() const override { return gpu_.limits(); }

  [[nodiscard]] bool was_reset() const noexcept override { return gpu_.was_reset(); }

  [[nodiscard]] void* native() override {
    const context_scope unless_reset{started()};
    return gpu_.context();
  }

  [[nodiscard]] bool is_on_host(std::uint64_t address) override {
    const context_scope scope{started()};
    return gpu_.place_of(address).type != CU_MEMORYTYPE_DEVICE;
  }

  /// Why kerjit cannot use it, if it cannot.
  [[nodiscard]] std::string flaw() const {
    if (limits().target.cuda_arch < oldest_architecture)
      return fmt::format("{} is {}, and kerjit needs sm_{} or later", limits().name, limits().target.name,
                         oldest_architecture);
    const bool is_prohibited = gpu_.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_PROHIBITED;
    return is_prohibited ? "its compute mode is \"prohibited\"" : "";
  }

  std::unique_ptr<backend::stream> make_stream() override { return cuda::make_stream(started()); }

  std::unique_ptr<backend::stream> adopt_stream(void* native) override {
    return cuda::adopt_stream(started(), static_cast<CUstream>(native));
  }

  std::unique_ptr<backend::module> load(const jit::image& image) override {
    return load_module(started(), image);
  }

  void prepare(std::span<const command> commands) override {
    std::uint32_t stack_bytes = 0;
    for (const command& each : commands) {
      if (const auto* launch = std::get_if<launch_command>(&each))
        stack_bytes = std::max(stack_bytes, static_cast<const function*>(launch->code)->stack_bytes());
      if (const auto* fill = std::get_if<fill_command>(&each);
          fill != nullptr && kernel_call::is_kernel(*fill))
        started().wide_fill_kernel();
      if (std::holds_alternative<loop_start>(each) && gpu_.api().has_loops()) started().loop_test_kernel();
    }
    if (stack_bytes > 0) started().reserve_stack(stack_bytes);
  }

  std::unique_ptr<backend::graph> make_graph(std::span<const command> commands,
                                             std::span<const edge> edges) override {
    return std::make_unique<spliced_graph>(started(), commands, edges);
  }

  void* allocate_pinned(std::size_t size_bytes) override {
    const relaxed_scope scope{started()};
    void* memory = nullptr;
    gpu_.api().check(
        gpu_.api().mem_host_alloc(&memory, size_bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
        fmt::format("allocate {} bytes of pinned memory", size_bytes));
    return memory;
  }

  void free_pinned(void* memory) noexcept override { destroyer<&driver::mem_free_host>{&gpu_}(memory); }

 private:
  const gpu& started() {
    gpu_.start();
    return gpu_;
  }

  gpu gpu_;
};

int count_devices(const driver& api) {
  int count = 0;
  const CUresult start = api.init(0);
  try {
    api.check(start, "start");
    api.check(api.device_get_count(&count), "count its devices");
  } catch (const error& failure) {
    const std::string cause = fmt::format("no CUDA device: {}", failure.what());
    if (start != CUDA_ERROR_NO_DEVICE && start != CUDA_ERROR_STUB_LIBRARY) throw unusable_devices{cause};
    throw error{errc::feature_not_supported, cause};
  }
  if (count == 0) throw error{errc::feature_not_supported, "no CUDA device: the driver shows none"};
  return count;
}

}  // namespace

device_list open_all(const driver& api) {
  device_list devices;
  std::vector<std::string> flaws;
  for (int ordinal = 0, count = count_devices(api); ordinal < count; ++ordinal) {
    std::string flaw;
    try {
      auto found = std::make_unique<device>(api, ordinal);
      flaw = found->flaw();
      if (flaw.empty()) devices.push_back(std::move(found));
    } catch (const error& failure) {
      flaw = failure.what();
    }
    flaws.push_back(fmt::format("cuda:{}: {}", ordinal, flaw));
  }
  if (devices.empty())
    throw unusable_devices{fmt::format("no usable CUDA device: {}", fmt::join(flaws, "; "))};
  return devices;
}

device_list open_all(const std::string& library, const std::filesystem::path& device_file) {
  driver api;
  try {
    api = driver::open(library);
  } catch (const error& failure) {
    std::error_code ignored;
    if (std::filesystem::exists(device_file, ignored)) throw unusable_devices{failure.what()};
    throw;
  }
  return open_all(api);
}

device_list find_devices(const support::settings& /*configuration*/) {
  return open_all(installed_driver, "/dev/nvidiactl");
}

int installed_driver_version() {
  try {
    int version = 0;
    return driver::open(installed_driver).driver_get_version(&version) == CUDA_SUCCESS ? version : 0;
  } catch (const error&) {
    return 0;
  }
}

}  // namespace kerjit::backend::cuda
