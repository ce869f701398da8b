// A stand-in for the CUDA driver that runs no kernel and notes what reaches it.
#pragma once

#include <kerjit/dsl/parameter.hpp>
#include <kerjit/runtime/device.hpp>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/context.hpp"
#include "runtime/cuda/driver.hpp"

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

/// An independent context with one pretended GPU. Only one may exist at a time, on one thread.
class recording_driver {
 public:
  static constexpr int compute_units = 100;
  static constexpr int local_memory_bytes = 200 << 10;

  explicit recording_driver(int architecture = 90, bool overlap = true);
  recording_driver(const recording_driver&) = delete;
  recording_driver& operator=(const recording_driver&) = delete;
  /// Fails the test if a handle or memory has not been given back.
  ~recording_driver();

  device gpu();

  std::vector<recorded_launch> launches;  ///< On streams.
  std::vector<recorded_launch> nodes;     ///< Of the latest graph, as patched; blank for a copy or a fill.
  std::vector<recorded_edge> edges;       ///< Likewise.
  std::map<std::string_view, int> calls;
  std::map<CUfunction_attribute, int> function_attributes;  ///< As last set.

  int max_threads = 1024;       ///< What each kernel's registers are said to allow.
  bool is_busy = false;         ///< While set, no event completes.
  int calls_until_failure = 0;  ///< If positive, that call fails, unless it gives something back.

 private:
  friend struct pretence;

  int architecture_;
  std::vector<CUcontext> contexts_;
  std::map<void*, std::unique_ptr<std::byte[]>> live_;
  std::unique_ptr<runtime::context> context_;
};

}  // namespace kerjit::test
