#include "runtime/cuda/module.hpp"

#include "dsl/ir/limits.hpp"

namespace kerjit::backend::cuda {
namespace {

class module final : public backend::module {
 public:
  module(const gpu& on, const jit::image& image) :gpu_{on}, handle_{on.load(image.bytes.data())} {}

  std::unique_ptr<backend::function> find(const jit::artifact& variant) override {
    return std::make_unique<function>(gpu_, handle_.get(), variant);
  }

 private:
  const gpu& gpu_;
  owned_module handle_;
};

}  // namespace

function::function(const gpu& on, CUmodule module, const jit::artifact& variant)
    : gpu_{on},
      metadata_{variant.metadata},
      launcher_bytes_{static_cast<std::uint32_t>(variant.usage.launcher_bytes)} {
  const driver& api = on.api();
  const relaxed_scope scope{on};
  api.check(api.module_get_function(&handle_, module, variant.symbol.c_str()), "load a kernel");
  const auto get = [&](CUfunction_attribute which) {
    int value = 0;
    api.check(api.func_get_attribute(&value, which, handle_), "query a kernel");
    return static_cast<std::uint32_t>(value);
  };
  const auto set = [&](CUfunction_attribute which, std::uint64_t value) {
    api.check(api.func_set_attribute(handle_, which, static_cast<int>(value)), "set up a kernel");
  };
  max_threads_ = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  static_bytes_ = get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  stack_bytes_ = get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  // These are shared by every launch and query, so they are set once, to all that the device allows.
  set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, on.limits().local_memory_bytes - static_bytes_);
  if (on.limits().max_cluster_size > 0) set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

occupancy function::best_occupancy(std::uint32_t limit, std::uint32_t local_bytes) const {
  const context_scope scope{gpu_};
  int blocks = 0;
  int threads = 0;
  gpu_.api().check(
      gpu_.api().occupancy_max_potential_block_size(&blocks, &threads, handle_, nullptr,
                                                    dynamic_bytes(local_bytes), static_cast<int>(limit)),
      "work out a kernel's occupancy");
  return {static_cast<std::uint32_t>(threads),
          static_cast<std::uint64_t>(blocks) * static_cast<std::uint64_t>(threads)};
}

std::uint64_t function::max_resident_groups(shape local_size, shape cluster,
                                            std::uint32_t local_bytes) const {
  const driver& api = gpu_.api();
  const context_scope scope{gpu_};
  int count = 0;
  if (cluster[0] == 0) {
    api.check(api.occupancy_max_active_blocks_per_multiprocessor(
                  &count, handle_, static_cast<int>(product(local_size)), dynamic_bytes(local_bytes)),
              "work out a kernel's occupancy");
    return std::min(static_cast<std::uint64_t>(count) * gpu_.limits().compute_units, ir::limits::root_groups);
  }
  CUlaunchAttribute size{};
  size.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  size.value.clusterDim = {cluster[0], cluster[1], cluster[2]};
  const auto [width, height, depth] = local_size;
  const CUlaunchConfig one_cluster{
      cluster[0], cluster[1], cluster[2], width, height, depth, dynamic_bytes(local_bytes),
      nullptr,    &size,      1};
  const CUresult result = api.occupancy_max_active_clusters(&count, handle_, &one_cluster);
  if (result == CUDA_ERROR_INVALID_CLUSTER_SIZE) return 0;
  api.check(result, "work out a cluster's occupancy");
  return static_cast<std::uint64_t>(count) * product(cluster);
}

std::unique_ptr<backend::module> load_module(const gpu& on, const jit::image& image) {
  return std::make_unique<module>(on, image);
}

}  // namespace kerjit::backend::cuda
