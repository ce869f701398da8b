// A stand-in for the CUDA driver that runs no kernel and notes what reaches it.
#pragma once

#include <kerjit/dsl/parameter.hpp>
#include <kerjit/runtime/device.hpp>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jit/engine/engine.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/device/context.hpp"

namespace kerjit::test {

struct recorded_launch {
  backend::shape grid{};
  backend::shape block{};
  unsigned dynamic_bytes = 0;
  ir::launch_values values;
  backend::shape cluster{};
  bool cooperative = false;
  bool overlaps = false;
};

struct recorded_edge {
  std::size_t from;
  std::size_t to;
  bool programmatic;

  friend bool operator==(const recorded_edge&, const recorded_edge&) = default;
};

/// The environment's, but with every launch a node of its own.
support::settings without_fusion();

/// An independent context with pretended GPUs. Only one may exist at a time, on one thread.
class recording_driver {
 public:
  static constexpr int compute_units = 100;
  static constexpr int local_memory_bytes = 227 << 10;

  explicit recording_driver(int architecture = 90, support::settings configuration = without_fusion());
  recording_driver(const recording_driver&) = delete;
  recording_driver& operator=(const recording_driver&) = delete;
  ~recording_driver() { close(); }

  /// Ends the context. Fails the test if a handle or memory has not been given back.
  void close();

  /// As for `kerjit::device`.
  device gpu(std::string_view selector = "cuda");

  /// As cudaDeviceReset does: destroys all but the memory pool and its memory.
  void reset();
  /// Every stream is captured from now until `end_capture`, which also destroys the caller's graph.
  void begin_capture() { is_captured_ = true; }
  void end_capture();

  [[nodiscard]] std::size_t loaded_modules() const { return modules_.size(); }

  std::vector<recorded_launch> launches;  ///< On streams.
  std::vector<recorded_launch> nodes;     ///< Of the latest graph, as patched; blank for a copy or a fill.
  std::vector<recorded_edge> edges;       ///< Likewise.
  std::map<std::string_view, int> calls;
  std::map<CUfunction_attribute, int> function_attributes;  ///< As last set.

  /// The calls that gave a stream work. It is kept, and copies and fills are really made, only if it is set.
  std::optional<std::vector<std::string_view>> submitted;
  std::size_t stack_limit = 1024;

  std::vector<int> architectures;  ///< One for each GPU. Set it before the first call of `gpu`.
  int stack_bytes = 0;             ///< What each kernel is said to need.
  int max_threads = 1024;          ///< What each kernel's registers are said to allow.
  bool is_busy = false;            ///< While set, no event or stream completes.
  bool has_pools = true;
  int version = 13000;
  std::string last_image;  ///< Up to its first null.

  int calls_until_failure = 0;  ///< If positive, that call fails.
  CUresult failure = CUDA_ERROR_UNKNOWN;
  bool stays_failed = false;  ///< As after a fault: so does every later call.
  std::string_view failed_call;

 private:
  friend struct pretence;

  unsigned long long context_id_ = 1;
  bool is_captured_ = false;
  std::vector<std::function<void()>> user_objects_;
  std::vector<CUcontext> contexts_;
  std::map<void*, std::size_t> modules_;
  std::map<void*, std::size_t> pooled_;  ///< With their sizes.
  std::map<std::uintptr_t, CUcontext>
      homes_;  ///< From each address on: the context whose pool it is in, or null.
  std::map<void*, std::unique_ptr<std::byte[]>> live_;
  std::unique_ptr<runtime::context> context_;
};

}  // namespace kerjit::test
