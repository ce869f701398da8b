#include "tests/unit/runtime/cuda/recording_driver.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "runtime/cuda/device.hpp"

namespace kerjit::test {

using backend::cuda::driver;

/// The functions of the table. Those that are not named here do nothing and succeed.
struct pretence {
  static inline recording_driver* self = nullptr;
  static inline driver behaviour;

  template <class Handle>
  static CUresult create(Handle* made, std::size_t size_bytes = 1) {
    auto memory = std::make_unique<std::byte[]>(size_bytes + 256);
    const std::uintptr_t address = (reinterpret_cast<std::uintptr_t>(memory.get()) + 255) / 256 * 256;
    self->live_[reinterpret_cast<void*>(address)] = std::move(memory);
    if (self->submitted) {
      self->homes_.erase(self->homes_.lower_bound(address), self->homes_.upper_bound(address + size_bytes));
      self->homes_[address] = self->homes_[address + size_bytes] = nullptr;
    }
    *made = std::bit_cast<Handle>(address);
    return CUDA_SUCCESS;
  }

  template <class Handle>
  static CUresult destroy(Handle handle) {
    EXPECT_EQ(self->live_.erase(reinterpret_cast<void*>(handle)), 1U) << "given back twice";
    self->modules_.erase(reinterpret_cast<void*>(handle));
    self->pooled_.erase(reinterpret_cast<void*>(handle));
    return CUDA_SUCCESS;
  }

  template <class Handle>
  static CUresult create_among(std::map<void*, std::size_t>& kind, Handle* made, std::size_t size_bytes = 1) {
    create(made, size_bytes);
    kind.emplace(reinterpret_cast<void*>(*made), size_bytes);
    return CUDA_SUCCESS;
  }

  template <class T, class Value>
  static CUresult answer(T* result, Value value) {
    *result = static_cast<T>(value);
    return CUDA_SUCCESS;
  }

  static int device_attribute(CUdevice_attribute which, CUdevice ordinal) {
    const int architecture = self->architectures.at(ordinal);
    switch (which) {
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return architecture / 10;
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return architecture % 10;
      case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return recording_driver::compute_units;
      case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return recording_driver::local_memory_bytes;
      case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
      case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
      case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return INT32_MAX;
      case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
      case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
      case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: return architecture >= 90 ? 1 : 0;
      case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return self->has_pools ? 1 : 0;
      default: return 1024;
    }
  }

  static int resident_blocks(int threads, std::size_t shared_bytes) {
    return std::min<int>(2048 / threads,
                         recording_driver::local_memory_bytes / std::max<int>(shared_bytes, 1));
  }

  static void set_attribute(recorded_launch& launch, CUlaunchAttributeID id,
                            const CUlaunchAttributeValue& value) {
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      launch.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) launch.cooperative = value.cooperative != 0;
    if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
      launch.overlaps = value.programmaticStreamSerializationAllowed != 0;
  }

  template <class Config>
  static void set_call(recorded_launch& launch, const Config& config, void** parameters) {
    launch.grid = {config.gridDimX, config.gridDimY, config.gridDimZ};
    launch.block = {config.blockDimX, config.blockDimY, config.blockDimZ};
    launch.dynamic_bytes = config.sharedMemBytes;
    std::memcpy(&launch.values, parameters[0], sizeof launch.values);
  }

  static std::size_t position(CUgraphNode node) { return reinterpret_cast<std::size_t>(node); }

  static CUresult add_node(CUgraphNode* node) {
    *node = reinterpret_cast<CUgraphNode>(self->nodes.size());
    self->nodes.emplace_back();
    return CUDA_SUCCESS;
  }

  static void pretend_devices(driver& api) {
    api.driver_get_version = [](int* version) { return answer(version, self->version); };
    api.ctx_get_id = [](CUcontext, unsigned long long* id) { return answer(id, self->context_id_); };
    api.device_get_count = [](int* count) { return answer(count, self->architectures.size()); };
    api.device_get = [](CUdevice* found, int ordinal) { return answer(found, ordinal); };
    api.ctx_get_limit = [](std::size_t* size, CUlimit) { return answer(size, self->stack_limit); };
    api.ctx_set_limit = [](CUlimit, std::size_t size) { return answer(&self->stack_limit, size); };
    api.device_total_mem = [](std::size_t* size, CUdevice) { return answer(size, 1U << 30); };
    api.device_get_attribute = [](int* value, CUdevice_attribute which, CUdevice ordinal) {
      return answer(value, device_attribute(which, ordinal));
    };
    api.device_primary_ctx_retain = [](CUcontext* context, CUdevice ordinal) {
      return answer(context, reinterpret_cast<CUcontext>(reinterpret_cast<std::byte*>(self) + ordinal));
    };
    api.ctx_get_current = [](CUcontext* current) {
      return answer(current, self->contexts_.empty() ? nullptr : self->contexts_.back());
    };
    api.ctx_push_current = [](CUcontext context) { return self->contexts_.push_back(context), CUDA_SUCCESS; };
    api.ctx_pop_current = [](CUcontext*) { return self->contexts_.pop_back(), CUDA_SUCCESS; };
  }

  static void pretend_streams(driver& api) {
    api.stream_create = [](CUstream* made, unsigned) { return create(made); };
    api.event_create = [](CUevent* made, unsigned) { return create(made); };
    api.mem_pool_create = [](CUmemoryPool* made, const CUmemPoolProps*) {
      return create_among(self->pooled_, made);
    };
    api.mem_alloc_from_pool_async = [](CUdeviceptr* made, std::size_t size, CUmemoryPool, CUstream) {
      create_among(self->pooled_, made, size);
      if (self->submitted) self->homes_[*made] = self->contexts_.back();
      return CUDA_SUCCESS;
    };
    api.mem_alloc = [](CUdeviceptr* made, std::size_t size) { return create(made, size); };
    api.mem_free = destroy;
    api.pointer_get_attributes = [](unsigned count, CUpointer_attribute* asked, void** answers,
                                    CUdeviceptr memory) {
      const auto next = self->pooled_.upper_bound(reinterpret_cast<void*>(memory));
      const bool is_on_device =
          next != self->pooled_.begin() &&
          memory < reinterpret_cast<CUdeviceptr>(std::prev(next)->first) + std::prev(next)->second;
      return answer(static_cast<unsigned*>(
                        answers[std::find(asked, asked + count, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) - asked]),
                    is_on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST);
    };
    api.mem_host_alloc = [](void** made, std::size_t size, unsigned) { return create(made, size); };
    api.stream_destroy = destroy;
    api.event_destroy = destroy;
    api.mem_pool_destroy = destroy;
    api.mem_free_host = destroy;
    api.mem_free_async = [](CUdeviceptr memory, CUstream) { return destroy(memory); };
    api.event_query = [](CUevent) { return self->is_busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS; };
    api.stream_query = [](CUstream) { return self->is_busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS; };
    api.stream_get_ctx = [](CUstream, CUcontext* context) {
      return answer(context, reinterpret_cast<CUcontext>(self));
    };
  }

  static CUcontext home_of(CUdeviceptr memory) {
    const auto next = self->homes_.upper_bound(memory);
    return next == self->homes_.begin() ? nullptr : std::prev(next)->second;
  }

  /// Without a peer copy, a pool's memory is reached only from its own GPU.
  static bool is_reachable(CUdeviceptr memory) {
    return home_of(memory) == nullptr || home_of(memory) == self->contexts_.back();
  }

  static CUresult copy(CUdeviceptr to, CUdeviceptr from, std::size_t size_bytes, bool is_allowed) {
    if (!self->submitted) return CUDA_SUCCESS;
    if (!is_allowed) return CUDA_ERROR_INVALID_VALUE;
    std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), size_bytes);
    return CUDA_SUCCESS;
  }

  static void pretend_copies(driver& api) {
    api.memcpy_async = [](CUdeviceptr to, CUdeviceptr from, std::size_t size_bytes, CUstream) {
      return copy(to, from, size_bytes, is_reachable(to) && is_reachable(from));
    };
    api.memcpy_peer_async = [](CUdeviceptr to, CUcontext to_home, CUdeviceptr from, CUcontext from_home,
                               std::size_t size_bytes, CUstream) {
      EXPECT_FALSE(self->is_captured_) << "a peer copy ruins a capture";
      return copy(to, from, size_bytes, home_of(to) == to_home && home_of(from) == from_home);
    };
    api.memset_d32_async = [](CUdeviceptr to, unsigned value, std::size_t count, CUstream) {
      if (self->submitted) std::fill_n(reinterpret_cast<unsigned*>(to), count, value);
      return CUDA_SUCCESS;
    };
  }

  static void pretend_captures(driver& api) {
    api.stream_is_capturing = [](CUstream, CUstreamCaptureStatus* status) {
      return answer(status,
                    self->is_captured_ ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
    };
    api.stream_get_capture_info = [](CUstream stream, CUstreamCaptureStatus* status, auto...) {
      return behaviour.stream_is_capturing(stream, status);
    };
    api.user_object_create = [](CUuserObject*, void* held, CUhostFn finish, unsigned, unsigned) {
      self->user_objects_.emplace_back([=] { finish(held); });
      return CUDA_SUCCESS;
    };
  }

  static void pretend_kernels(driver& api) {
    api.module_load_data = [](CUmodule* made, const void* image) {
      self->last_image = static_cast<const char*>(image);
      return create_among(self->modules_, made);
    };
    api.module_unload = destroy;
    api.module_get_function = [](CUfunction* found, CUmodule module, const char* name) {
      // The test of a loop has no launch values to note.
      return answer(found, reinterpret_cast<CUfunction>(
                               name == std::string_view{"kerjit_test"} ? static_cast<void*>(self) : module));
    };
    api.func_get_attribute = [](int* value, CUfunction_attribute which, CUfunction) {
      if (which == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES) return answer(value, self->stack_bytes);
      return answer(value, which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? self->max_threads : 0);
    };
    api.func_set_attribute = [](CUfunction, CUfunction_attribute which, int value) {
      return answer(&self->function_attributes[which], value);
    };
    api.occupancy_max_potential_block_size = [](int* blocks, int* threads, CUfunction, CUoccupancyB2DSize,
                                                std::size_t shared_bytes, int limit) {
      *threads = limit;
      return answer(blocks, resident_blocks(limit, shared_bytes) * recording_driver::compute_units);
    };
    api.occupancy_max_active_blocks_per_multiprocessor = [](int* blocks, CUfunction, int threads,
                                                            std::size_t shared_bytes) {
      return answer(blocks, resident_blocks(threads, shared_bytes));
    };
    api.occupancy_max_active_clusters = [](int* clusters, CUfunction, const CUlaunchConfig*) {
      return answer(clusters, 10);
    };
    api.launch_kernel_ex = [](const CUlaunchConfig* config, CUfunction, void** parameters, void**) {
      recorded_launch& launch = self->launches.emplace_back();
      set_call(launch, *config, parameters);
      for (const CUlaunchAttribute& each : std::span{config->attrs, config->numAttrs})
        set_attribute(launch, each.id, each.value);
      return CUDA_SUCCESS;
    };
  }

  static void pretend_graphs(driver& api) {
    api.graph_create = [](CUgraph* made, unsigned) {
      self->nodes.clear();
      self->edges.clear();
      return create(made);
    };
    api.graph_instantiate_with_flags = [](CUgraphExec* made, CUgraph, unsigned long long) {
      return create(made);
    };
    api.graph_destroy = destroy;
    api.graph_exec_destroy = destroy;
    api.graph_add_memcpy_node = [](CUgraphNode* node, CUgraph, const CUgraphNode*, std::size_t,
                                   const CUDA_MEMCPY3D* copied, CUcontext) {
      return is_reachable(copied->dstDevice) && is_reachable(copied->srcDevice) ? add_node(node)
                                                                                : CUDA_ERROR_INVALID_VALUE;
    };
    api.graph_add_node = [](CUgraphNode* node, CUgraph around, const CUgraphNode*, const CUgraphEdgeData*,
                            std::size_t, CUgraphNodeParams* loop) {
      static CUgraph body = nullptr;
      body = around;
      loop->conditional.phGraph_out = &body;
      return add_node(node);
    };
    api.graph_add_memset_node = [](CUgraphNode* node, auto...) { return add_node(node); };
    api.graph_add_kernel_node = [](CUgraphNode* node, CUgraph, const CUgraphNode*, std::size_t,
                                   const CUDA_KERNEL_NODE_PARAMS* call) {
      add_node(node);
      if (static_cast<void*>(call->func) != self) set_call(self->nodes.back(), *call, call->kernelParams);
      return CUDA_SUCCESS;
    };
    api.graph_exec_kernel_node_set_params = [](CUgraphExec, CUgraphNode node,
                                               const CUDA_KERNEL_NODE_PARAMS* call) {
      if (position(node) < self->nodes.size())
        set_call(self->nodes[position(node)], *call, call->kernelParams);
      return CUDA_SUCCESS;
    };
    api.graph_kernel_node_set_attribute = [](CUgraphNode node, CUlaunchAttributeID id,
                                             const CUlaunchAttributeValue* value) {
      set_attribute(self->nodes[position(node)], id, *value);
      return CUDA_SUCCESS;
    };
    api.graph_add_dependencies = [](CUgraph, const CUgraphNode* from, const CUgraphNode* to,
                                    const CUgraphEdgeData* kinds, std::size_t count) {
      for (std::size_t n = 0; n < count; ++n) {
        self->edges.push_back(
            {position(from[n]), position(to[n]), kinds[n].type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC});
      }
      return CUDA_SUCCESS;
    };
  }

  static bool fails_now(std::string_view name) {
    ++self->calls[name];
    if (self->submitted && (name.starts_with("cuMemcpy") || name.find("Launch") != std::string_view::npos))
      self->submitted->push_back(name);
    if (self->stays_failed && !self->failed_call.empty()) return true;
    if (self->calls_until_failure-- != 1) return false;
    self->failed_call = name;
    return true;
  }

  /// Nothing could be done about a handle that the driver will not take, so such a call fails only in name.
  /// Memory can be freed again, unless the context is lost.
  static bool acts_though_it_fails(std::string_view name) {
    const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
    return has("Destroy") || has("FreeHost") || has("Unload") || has("Pop");
  }

  static driver table() {
    pretend_devices(behaviour);
    pretend_streams(behaviour);
    pretend_copies(behaviour);
    pretend_captures(behaviour);
    pretend_kernels(behaviour);
    pretend_graphs(behaviour);
    driver api;
#define KJ_DRIVER_FUNCTION(member, name, version)                                                        \
  api.member = [](auto... arguments) {                                                                   \
    const bool fails = fails_now(#name);                                                                 \
    if (fails && !acts_though_it_fails(#name)) return self->failure;                                     \
    const CUresult result = behaviour.member != nullptr ? behaviour.member(arguments...) : CUDA_SUCCESS; \
    return fails ? self->failure : result;                                                               \
  };
#include "runtime/cuda/driver.def"
    if (self->version < 12040) api.graph_conditional_handle_create = nullptr;
    return api;
  }
};

support::settings without_fusion() {
  support::settings configuration = jit::read_settings();
  configuration.fusion = false;
  return configuration;
}

recording_driver::recording_driver(int architecture, support::settings configuration)
    : architectures{architecture} {
  pretence::self = this;
  context_ = std::make_unique<runtime::context>(
      std::move(configuration), [] { return backend::cuda::open_all(pretence::table()); },
      [this] { return version; });
}

void recording_driver::close() {
  if (!context_) return;
  is_busy = false;
  end_capture();
  context_.reset();
  // A lost context's memory goes with the process.
  if (stays_failed) std::erase_if(live_, [&](const auto& each) { return pooled_.contains(each.first); });
  EXPECT_EQ(live_.size(), 0U) << "not given back to the driver after a failure of " << failed_call;
  EXPECT_TRUE(contexts_.empty()) << "a context was left current";
}

void recording_driver::reset() {
  ++context_id_;
  modules_.clear();
  std::erase_if(live_, [&](const auto& each) { return !pooled_.contains(each.first); });
}

void recording_driver::end_capture() {
  is_captured_ = false;
  for (const auto& finish : std::exchange(user_objects_, {})) finish();
}

device recording_driver::gpu(std::string_view selector) {
  return detail::access::make<device>(&context_->select(selector));
}

}  // namespace kerjit::test
