#include "runtime/cuda/gpu.hpp"

#include <kerjit/error.hpp>

#include <dlpack/dlpack.h>
#include <fmt/core.h>

#include <array>
#include <optional>

#include "runtime/cuda/loop_test.hpp"
#include "runtime/cuda/wide_fill.hpp"

namespace kerjit::backend::cuda {

context_scope::context_scope(const gpu& on) : api_{on.api()} {
  if (on.was_reset()) {
    throw error{
        errc::device_fault,
        fmt::format("cuda:{} has been reset, and its context is lost with every queue, buffer, event and "
                    "graph from before: make new ones",
                    on.limits().ordinal)};
  }
  CUcontext current = nullptr;
  api_.check(api_.ctx_get_current(&current), "find the thread's context");
  pushed_ = current != on.context();
  if (pushed_) api_.check(api_.ctx_push_current(on.context()), "switch contexts");
}

context_scope::~context_scope() {
  CUcontext popped = nullptr;
  if (pushed_) api_.ctx_pop_current(&popped);
}

relaxed_scope::relaxed_scope(const gpu& on) : context_scope{on}, api_{on.api()} {
  api_.check(api_.thread_exchange_stream_capture_mode(&other_mode_), "set the thread's capture mode");
}

relaxed_scope::~relaxed_scope() { api_.thread_exchange_stream_capture_mode(&other_mode_); }

gpu::gpu(const driver& functions, int ordinal) : api_{functions} {
  api_.check(api_.device_get(&device_, ordinal), "open a device");
  std::array<char, 256> name{};
  api_.check(api_.device_get_name(name.data(), name.size() - 1, device_), "name a device");
  std::size_t memory_bytes = 0;
  api_.check(api_.device_total_mem(&memory_bytes, device_), "query a device");
  int driver_version = 0;
  api_.check(api_.driver_get_version(&driver_version), "tell its version");
  const auto size = [&](CUdevice_attribute which) { return static_cast<std::uint32_t>(attribute(which)); };
  const int major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  // Clusters of 16 exist only on the data-centre parts; `max_resident_groups` has the last word.
  const std::uint32_t cluster_limit = major == 9 || major == 10 ? 16 : 8;
  limits_ = {
      .kind = device_kind::cuda,
      .name = name.data(),
      .target = jit::target::cuda(10 * major + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
      .ordinal = ordinal,
      .driver_version = driver_version,
      .compute_units = size(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .global_memory_bytes = memory_bytes,
      .backlog_bytes = memory_bytes / 16,
      .local_memory_bytes = size(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .max_work_group_size = size(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .max_work_item_sizes = {size(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                              size(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                              size(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
      .max_groups = {attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                     attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                     attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
      .max_cluster_size = attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0 ? cluster_limit : 0,
      .root_sync = attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0,
      .has_native_streams = true,
      .dlpack = {kDLCUDA, kDLCUDAHost, {kDLCUDAHost, kDLCUDAManaged}}};
}

gpu::~gpu() {
  fill_kernel_.module.reset();
  test_kernel_.module.reset();
  if (pool_) api_.mem_pool_destroy(pool_.release());  // It belongs to no context, so it outlasts a reset.
  if (context_ != nullptr) api_.device_primary_ctx_release(device_);
}

int gpu::attribute(CUdevice_attribute which) const {
  int value = 0;
  api_.check(api_.device_get_attribute(&value, which, device_), "query a device");
  return value;
}

memory_place gpu::place_of(std::uint64_t address) const {
  memory_place found;
  std::array asked{CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_IS_MANAGED};
  std::array<void*, 4> answers{static_cast<void*>(&found.context), &found.type, &found.ordinal,
                               &found.is_managed};
  api_.check(api_.pointer_get_attributes(asked.size(), asked.data(), answers.data(), address),
             "query an address");
  return found;
}

void gpu::start() {
  const std::scoped_lock lock{start_mutex_};
  if (is_started_) return;
  open_context();
  is_started_ = true;
}

void gpu::open_context() {
  if (context_ == nullptr) api_.check(api_.device_primary_ctx_retain(&context_, device_), "create a context");
  if (!has_context_) api_.check(api_.ctx_get_id(context_, &context_id_), "identify a context");
  has_context_ = true;
  if (attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) == 0) return;
  const relaxed_scope scope{*this};
  // A pool of its own, because the default one's settings belong to the application.
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, limits_.ordinal};
  CUmemoryPool created = nullptr;
  api_.check(api_.mem_pool_create(&created, &properties), "create a memory pool");
  pool_.reset(created);
  cuuint64_t kept_bytes = limits_.global_memory_bytes / 4;
  api_.check(api_.mem_pool_set_attribute(created, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes),
             "set up a memory pool");
}

bool gpu::was_reset() const noexcept {
  if (!has_context_.load(std::memory_order_acquire)) return false;
  unsigned long long id = 0;
  const CUresult result = api_.ctx_get_id(context_, &id);
  if (result == CUDA_SUCCESS) return id != context_id_;
  return result == CUDA_ERROR_CONTEXT_IS_DESTROYED || result == CUDA_ERROR_INVALID_CONTEXT;
}

void gpu::give_back(detail::callback destroy) const noexcept {
  std::optional<relaxed_scope> scope;
  try {
    scope.emplace(*this);
  } catch (const error&) {
    if (was_reset()) return;
  }
  destroy();
}

owned_module gpu::load_alone(const void* image) const {
  const relaxed_scope scope{*this};
  CUmodule loaded = nullptr;
  api_.check(api_.module_load_data(&loaded, image), "load compiled code");
  return {loaded, {this}};
}

owned_module gpu::load(const void* image) const {
  if (wants_fill_kernel_.exchange(false)) wide_fill_kernel();
  return load_alone(image);
}

CUfunction gpu::loaded(own_kernel& kernel, const char* ptx, const char* name) const {
  const std::scoped_lock lock{kernel.mutex};
  if (kernel.function == nullptr) {
    const relaxed_scope scope{*this};
    kernel.module = load_alone(ptx);
    CUfunction found = nullptr;
    api_.check(api_.module_get_function(&found, kernel.module.get(), name), "load a kernel");
    kernel.function = found;
  }
  return kernel.function;
}

CUfunction gpu::wide_fill_kernel() const { return loaded(fill_kernel_, wide_fill_ptx, "kerjit_fill"); }

CUfunction gpu::loop_test_kernel() const { return loaded(test_kernel_, loop_test_ptx, "kerjit_test"); }

bool gpu::has_wide_fill_kernel(const backend::stream* asking) const {
  if (fill_kernel_.function != nullptr) return true;
  const relaxed_scope scope{*this};
  if (streams_.is_idle(api_, asking)) return wide_fill_kernel() != nullptr;
  wants_fill_kernel_ = true;
  return false;
}

void gpu::reserve_stack(std::size_t size_bytes) const {
  const relaxed_scope scope{*this};
  const std::scoped_lock lock{stack_mutex_};
  std::size_t reserved_bytes = 0;
  api_.check(api_.ctx_get_limit(&reserved_bytes, CU_LIMIT_STACK_SIZE), "query a context");
  if (reserved_bytes >= size_bytes) return;
  api_.check(api_.ctx_set_limit(CU_LIMIT_STACK_SIZE, size_bytes),
             fmt::format("reserve {} bytes of private memory for each item", size_bytes));
}

}  // namespace kerjit::backend::cuda
