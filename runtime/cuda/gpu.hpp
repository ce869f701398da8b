// One GPU's primary context, and the scopes in which the driver may be called for it.
#pragma once

#include <kerjit/runtime/shared.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <type_traits>

#include "runtime/backend/backend.hpp"
#include "runtime/cuda/counters.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/stream_roster.hpp"

namespace kerjit::backend::cuda {

class gpu;

/// Makes the GPU's context current, and leaves the thread as it was found.
class context_scope {
 public:
  /// Throws errc::device_fault if the context was reset: the driver does not check for stale handles.
  explicit context_scope(const gpu& on);
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope();

 private:
  const driver& api_;
  bool pushed_ = false;
};

/// Also allows the calls that a capture of some other stream would forbid, and be ruined by.
class relaxed_scope : context_scope {
 public:
  explicit relaxed_scope(const gpu& on);
  relaxed_scope(const relaxed_scope&) = delete;
  relaxed_scope& operator=(const relaxed_scope&) = delete;
  ~relaxed_scope();

 private:
  const driver& api_;
  CUstreamCaptureMode other_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Failures are ignored: they mean that the context is lost or the driver has shut down.
template <auto Destroy>
struct destroyer {
  const gpu* owner;
  template <class Handle>
  void operator()(Handle handle) const noexcept;
};

template <class Handle, auto Destroy>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, destroyer<Destroy>>;

using owned_module = owned<CUmodule, &driver::module_unload>;

/// Where an address lies. All zeros, but for the ordinal, if the driver does not know it.
struct memory_place {
  CUcontext context = nullptr;
  unsigned type = 0;  ///< A CUmemorytype.
  int ordinal = 0;
  unsigned is_managed = 0;

  friend bool operator==(const memory_place&, const memory_place&) = default;
};

/// Thread-safe. Making one creates no context; `start` does.
class gpu {
 public:
  gpu(const driver& functions, int ordinal);
  gpu(const gpu&) = delete;
  gpu& operator=(const gpu&) = delete;
  ~gpu();

  /// Must come before any scope or other use of the context.
  void start();

  [[nodiscard]] const driver& api() const { return api_; }
  [[nodiscard]] const device_limits& limits() const { return limits_; }
  [[nodiscard]] CUcontext context() const { return context_; }
  /// Null if the device has no stream-ordered allocator.
  [[nodiscard]] CUmemoryPool pool() const { return pool_.get(); }

  /// Whether cudaDeviceReset, or the like, has ended the context that `start` found.
  [[nodiscard]] bool was_reset() const noexcept;
  /// Calls `destroy` in a relaxed scope, if one can be had, and not at all after a reset.
  void give_back(detail::callback destroy) const noexcept;

  [[nodiscard]] int attribute(CUdevice_attribute which) const;
  /// Call it in a scope.
  [[nodiscard]] memory_place place_of(std::uint64_t address) const;
  [[nodiscard]] stream_roster& streams() const { return streams_; }
  [[nodiscard]] counter_pool& counters() const { return counters_; }

  // The driver makes each of the next four wait for all of the context's work, if there is anything to do.

  [[nodiscard]] owned_module load(const void* image) const;
  /// Takes a `wide_fill`.
  CUfunction wide_fill_kernel() const;  // NOLINT(modernize-use-nodiscard): it also loads it
  /// Takes a `loop_test`. Only if the driver `has_loops`.
  CUfunction loop_test_kernel() const;  // NOLINT(modernize-use-nodiscard): likewise
  /// So that a launch which needs this much for each item need not.
  void reserve_stack(std::size_t size_bytes) const;

  /// Loads it if the streams are idle, and otherwise along with the next module. `asking` is as for
  /// `stream_roster::is_idle`.
  [[nodiscard]] bool has_wide_fill_kernel(const backend::stream* asking) const;

 private:
  /// One that is loaded from PTX when it is first needed.
  struct own_kernel {
    owned_module module;
    std::mutex mutex{};
    std::atomic<CUfunction> function = nullptr;
  };

  CUfunction loaded(own_kernel& kernel, const char* ptx, const char* name) const;
  [[nodiscard]] owned_module load_alone(const void* image) const;
  /// May be repeated after a failure.
  void open_context();

  driver api_;
  CUdevice device_ = 0;
  device_limits limits_;
  std::mutex start_mutex_;
  bool is_started_ = false;
  CUcontext context_ = nullptr;
  unsigned long long context_id_ = 0;  ///< The handle outlasts a reset, and this does not.
  std::atomic<bool> has_context_ = false;
  owned<CUmemoryPool, &driver::mem_pool_destroy> pool_{nullptr, {this}};

  mutable stream_roster streams_;
  mutable counter_pool counters_;
  mutable std::mutex stack_mutex_;
  mutable std::atomic<bool> wants_fill_kernel_ = false;
  mutable own_kernel fill_kernel_{{nullptr, {this}}};
  mutable own_kernel test_kernel_{{nullptr, {this}}};
};

template <auto Destroy>
template <class Handle>
void destroyer<Destroy>::operator()(Handle handle) const noexcept {
  owner->give_back([&] { (owner->api().*Destroy)(handle); });
}

}  // namespace kerjit::backend::cuda
