#include "runtime/cuda/device.hpp"

#include <kerjit/error.hpp>

#include <fmt/core.h>

#include "runtime/cuda/graph.hpp"
#include "runtime/cuda/module.hpp"
#include "runtime/cuda/stream.hpp"

namespace kerjit::backend::cuda {
namespace {

constexpr int oldest_architecture = 75;

class device final : public backend::device {
 public:
  device(const driver& api, int ordinal) : gpu_{api, ordinal} {}

  [[nodiscard]] const device_limits& limits() const override { return gpu_.limits(); }

  [[nodiscard]] bool was_reset() const noexcept override { return gpu_.was_reset(); }

  std::unique_ptr<backend::stream> make_stream() override { return cuda::make_stream(started()); }

  std::unique_ptr<backend::stream> adopt_stream(void* native) override {
    return cuda::adopt_stream(started(), static_cast<CUstream>(native));
  }

  std::unique_ptr<backend::module> load(const jit::image& image) override {
    return load_module(started(), image);
  }

  std::unique_ptr<backend::graph> make_graph(std::span<const command> commands) override {
    return std::make_unique<graph>(started(), commands);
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

}  // namespace

std::vector<std::unique_ptr<backend::device>> open_all(const driver& api) {
  int count = 0;
  try {
    api.check(api.init(0), "start");
    api.check(api.device_get_count(&count), "count its devices");
  } catch (const error& failure) {
    throw error{errc::feature_not_supported, fmt::format("no CUDA device: {}", failure.what())};
  }
  std::vector<std::unique_ptr<backend::device>> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    auto found = std::make_unique<device>(api, ordinal);
    if (found->limits().target.cuda_arch >= oldest_architecture) devices.push_back(std::move(found));
  }
  if (devices.empty()) {
    throw error{errc::feature_not_supported,
                fmt::format("no CUDA device: the driver shows {}, and none is sm_{} or later", count,
                            oldest_architecture)};
  }
  return devices;
}

}  // namespace kerjit::backend::cuda
