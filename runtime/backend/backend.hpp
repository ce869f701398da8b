// What a back end provides. Checks, variants, lifetimes, faults, batches and fork are handled above it.
//
// A device outlives everything that it made. Devices, modules, functions and events are thread-safe.
// Failures are thrown as kerjit::error. Destructors never throw.
#pragma once

#include <kerjit/error.hpp>
#include <kerjit/runtime/device.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "jit/artifact.hpp"
#include "runtime/backend/command.hpp"

namespace kerjit::backend {

/// Thrown by a search for devices that finds some hardware, but none that it can use.
struct unusable_devices : error {
  explicit unusable_devices(const std::string& cause) : error{errc::feature_not_supported, cause} {}
};

/// Values of DLPack's DLDeviceType.
struct dlpack_places {
  int own = 0;
  int pinned = 0;
  std::vector<int> shared;  ///< Other memory that its kernels reach, whichever device's it is.
};

struct device_limits {
  device_kind kind{};
  std::string name;
  jit::target target;
  jit::capabilities has = target.has();
  int ordinal = 0;         ///< Among the devices of its back end.
  int driver_version = 0;  ///< As cuDriverGetVersion gives it.
  std::uint32_t compute_units = 1;
  std::uint64_t global_memory_bytes = 0;
  /// How much dropped memory the unfinished work of one queue may hold before its host is slowed down.
  std::uint64_t backlog_bytes = std::uint64_t{256} << 20;
  std::uint64_t local_memory_bytes = 0;  ///< Static, scratch and local_span together, per group.
  std::uint32_t max_work_group_size = 1024;
  shape max_work_item_sizes{1024, 1024, 1024};
  /// More groups than this along an axis make the launch use `launch_facts::folded_grid`.
  extents max_groups{INT64_MAX, INT64_MAX, INT64_MAX};
  std::uint32_t max_cluster_size = 0;  ///< In groups; 0 without clusters.
  bool root_sync = false;
  std::uint32_t range_work_group_size = 256;  ///< What range kernels get by default. A power of two.
  bool has_native_streams = false;            ///< `adopt_stream` and `stream::native` work.
  dlpack_places dlpack{};
};

struct occupancy {
  std::uint32_t work_group_size = 0;  ///< 0 if no size can run.
  std::uint64_t resident_items = 0;   ///< On the whole device.
};

/// A loaded variant. `local_bytes` is as in launch_command, and within the device's limit.
class function {
 public:
  virtual ~function() = default;

  /// What its use of registers allows.
  [[nodiscard]] virtual std::uint32_t max_work_group_size() const = 0;

  /// Static work-group memory as the compiler laid it out, where that can exceed the metadata's figure.
  [[nodiscard]] virtual std::uint64_t static_local_bytes() const { return 0; }

  /// The size, up to `limit`, that keeps the most items running at once. A back end to which all sizes are
  /// alike returns `{limit, 0}`.
  [[nodiscard]] virtual occupancy best_occupancy(std::uint32_t limit, std::uint32_t local_bytes) const = 0;

  /// The most groups of a launch with `root_sync`; or, given a cluster shape, 0 if one cluster cannot run.
  [[nodiscard]] virtual std::uint64_t max_resident_groups(shape local_size, shape cluster,
                                                          std::uint32_t local_bytes) const = 0;
};

/// A loaded image. It is destroyed after its functions, and they after their last launch has finished.
class module {
 public:
  virtual ~module() = default;

  /// The artifact outlives the result.
  virtual std::unique_ptr<function> find(const jit::artifact& variant) = 0;
};

/// A position in a stream. It may outlive the stream, and may be destroyed before it is reached.
class event {
 public:
  virtual ~event() = default;

  [[nodiscard]] virtual bool is_complete() const = 0;
  virtual void wait() const = 0;

  /// Both are timed, complete and of one device.
  [[nodiscard]] virtual double seconds_since(const event& start) const = 0;
};

/// Commands in a form that the device replays faster than a stream takes them one by one.
class graph {
 public:
  virtual ~graph() = default;

  /// Makes later replays run `after` in place of `before`, which the graph now holds; the lengths and the
  /// edges are equal. Returns false, leaving the graph fit only to be destroyed, if it needs to be built
  /// anew.
  virtual bool update(std::span<const command> before, std::span<const command> after) = 0;
  /// Likewise for the commands that it holds, after the arguments of those that are named have changed. Every
  /// copy and fill is to be named, as its memory may have been freed and mapped anew.
  virtual bool refresh(std::span<const command> commands, std::span<const std::uint32_t> changed) = 0;
};

/// Runs its work in order, without blocking the caller. One thread calls it at a time, except that any
/// number may be in `wait` meanwhile. It is destroyed only when it has no work left.
class stream {
 public:
  virtual ~stream() = default;

  virtual void run(const launch_command& launch) = 0;
  virtual void run(const copy_command& copy) = 0;
  virtual void run(const fill_command& fill) = 0;
  /// From a `loop_start` to its end. Unless a back end has a better way, this waits after each pass.
  virtual void run_loop(std::span<const command> loop);

  /// Aligned to 256 bytes, for work that this stream is given from now on. The size is not 0.
  /// Throws errc::memory_allocation.
  virtual void* allocate(std::size_t size_bytes) = 0;
  /// Takes effect after the work given so far. The memory may come from another stream of the device.
  virtual void free(void* memory, std::size_t size_bytes) = 0;

  /// Completes after the work given so far.
  virtual std::shared_ptr<event> mark(bool timed) = 0;
  /// Later work waits for an event from `mark` of the same back end.
  virtual void wait_for(std::shared_ptr<const event> other) = 0;
  /// Blocks until the work given so far is done.
  virtual void wait() = 0;
  /// Throws, once, the failure of work that has run, if waiting for an event does not. Any thread may call
  /// it.
  virtual void report_failure() {}

  /// Only for a graph that its device made, which holds these commands.
  virtual void replay(graph& /*made*/, std::span<const command> /*commands*/) {}

  /// The CUstream, if it is one.
  [[nodiscard]] virtual void* native() const { return nullptr; }
  /// Whether other code is capturing this stream's work into a graph of its own.
  [[nodiscard]] virtual bool is_captured() const { return false; }
  /// While captured: an event, one for each capture, that completes when that graph and its copies are gone.
  virtual std::shared_ptr<event> mark_end_of_captured_graph() { return nullptr; }
};

class device {
 public:
  virtual ~device() = default;

  [[nodiscard]] virtual const device_limits& limits() const = 0;

  /// Whether other code has destroyed all that it made, pinned memory included. Every call then throws
  /// errc::device_fault, and its objects can only be dropped.
  [[nodiscard]] virtual bool was_reset() const noexcept { return false; }
  /// Whether the host may read its memory after a wait, without a command.
  [[nodiscard]] virtual bool is_directly_readable() const { return false; }

  /// Whether memory that kerjit did not allocate lies on the host. Asked only of a device that overlaps
  /// launches.
  [[nodiscard]] virtual bool is_on_host(std::uint64_t /*address*/) { return true; }

  /// The CUcontext, if it has one.
  [[nodiscard]] virtual void* native() { return nullptr; }

  virtual std::unique_ptr<stream> make_stream() = 0;
  /// Uses the caller's stream without owning it. Null if the back end has no native streams.
  virtual std::unique_ptr<stream> adopt_stream(void* /*native*/) { return nullptr; }

  /// The image outlives the result.
  virtual std::unique_ptr<module> load(const jit::image& image) = 0;

  /// Does now whatever would make the first run of these commands wait for all of the device's work.
  virtual void prepare(std::span<const command> /*commands*/) {}

  /// Null if the back end has no graphs: the commands are then given to a stream one by one. Edges are in the
  /// order of their later ends, and none passes a loop's start or end.
  virtual std::unique_ptr<graph> make_graph(std::span<const command> /*commands*/,
                                            std::span<const edge> /*edges*/) {
    return nullptr;
  }

  /// Memory that host and kernels reach at one address, aligned to 256 bytes. Freed only when idle.
  virtual void* allocate_pinned(std::size_t size_bytes) = 0;
  virtual void free_pinned(void* memory) noexcept = 0;
};

using device_list = std::vector<std::unique_ptr<device>>;

}  // namespace kerjit::backend
