#include "runtime/cuda/stream.hpp"

#include <kerjit/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <vector>

#include "runtime/backend/loops.hpp"
#include "runtime/cuda/event.hpp"
#include "runtime/cuda/graph_nodes.hpp"
#include "runtime/cuda/kernel_call.hpp"
#include "runtime/cuda/spliced_graph.hpp"

namespace kerjit::backend::cuda {
namespace {

using owned_stream = owned<CUstream, &driver::stream_destroy>;

CUdeviceptr address(const void* memory) { return reinterpret_cast<CUdeviceptr>(memory); }

/// Unlike a thread's id, it is never reused.
std::uint64_t thread_serial() {
  static std::atomic<std::uint64_t> threads{0};
  thread_local const std::uint64_t serial = ++threads;
  return serial;
}

class stream final : public backend::stream {
 public:
  stream(const gpu& on, CUstream native, owned_stream ownership)
      : gpu_{on}, api_{on.api()}, handle_{native}, ownership_{std::move(ownership)} {
    on.streams().add(*this, native, ownership_ == nullptr);
  }
  stream(const stream&) = delete;
  stream& operator=(const stream&) = delete;
  ~stream() override { gpu_.streams().remove(*this); }

  void run(const launch_command& launch) override {
    const context_scope scope{gpu_};
    // Another's graph may be replayed anywhere, beside this stream's own work.
    const std::uint32_t counter =
        kernel_call::takes_tickets(launch) && !is_captured() ? counter_.number() : 0;
    api_.check(kernel_call{gpu_, launch, counter}.launch(api_, handle()), "launch a kernel");
  }

  void run(const copy_command& copy) override {
    if (copy.is_between_peers()) return copy_between_peers(copy);
    const relaxed_scope scope{gpu_};
    api_.check(api_.memcpy_async(address(copy.to), address(copy.from), copy.size_bytes, handle()), "copy");
    if (copy.borrows_host_memory) wait();
  }

  void run(const fill_command& fill) override {
    if (kernel_call::is_kernel(fill) && !gpu_.has_wide_fill_kernel(this)) return fill_by_doubling(fill);
    const context_scope scope{gpu_};
    api_.check(enqueue(fill), "fill");
  }

  void* allocate(std::size_t size_bytes) override {
    const relaxed_scope scope{gpu_};
    CUdeviceptr memory = 0;
    CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
    if (size_bytes <= gpu_.limits().global_memory_bytes) {
      result = gpu_.pool() != nullptr
                   ? api_.mem_alloc_from_pool_async(&memory, size_bytes, gpu_.pool(), handle())
                   : api_.mem_alloc(&memory, size_bytes);
    }
    if (result != CUDA_SUCCESS) {
      api_.fail(result, fmt::format("allocate {} bytes on a device that has {}", size_bytes,
                                    gpu_.limits().global_memory_bytes));
    }
    return reinterpret_cast<void*>(memory);
  }

  void free(void* memory, std::size_t /*size_bytes*/) override {
    // A pool's memory belongs to no context, so it outlasts a reset.
    if (gpu_.pool() != nullptr && gpu_.was_reset()) return static_cast<void>(api_.mem_free(address(memory)));
    const relaxed_scope scope{gpu_};
    if (gpu_.pool() == nullptr) wait();
    api_.check(gpu_.pool() != nullptr ? api_.mem_free_async(address(memory), handle())
                                      : api_.mem_free(address(memory)),
               "free memory");
  }

  std::shared_ptr<backend::event> mark(bool timed) override {
    return std::make_shared<event>(gpu_, handle(), timed);
  }

  void wait_for(std::shared_ptr<const backend::event> other) override {
    const context_scope scope{gpu_};
    api_.check(api_.stream_wait_event(handle(), static_cast<const event&>(*other).handle(), 0),
               "order a queue after an event");
  }

  void wait() override {
    const relaxed_scope scope{gpu_};
    api_.check(api_.stream_synchronize(handle()), "finish a queue's work");
  }

  void run_loop(std::span<const command> loop) override {
    if (!is_captured()) return backend::stream::run_loop(loop);
    const relaxed_scope scope{gpu_};
    if (!std::ranges::all_of(loop, [&](const command& each) { return can_be_node(gpu_, each); })) {
      throw error{
          errc::feature_not_supported,
          "CUDA cannot capture this repeat_while: that needs a driver for CUDA 12.4, and a body that copies "
          "nothing between GPUs"};
    }
    const capture open = current_capture();
    std::vector<edge> chain;
    for (std::uint32_t n = 1; n < loop.size(); ++n) chain.push_back({n - 1, n});
    CUgraphNode whole = add_nodes(gpu_, open.graph, loop, chain, [](auto&&...) { return 0; }).front();
    for (CUgraphNode each : open.ends) add_edge(api_, open.graph, each, whole);
    api_.check(api_.stream_update_capture_dependencies(handle(), &whole, nullptr, 1,
                                                       CU_STREAM_SET_CAPTURE_DEPENDENCIES),
               "add to a capture");
  }

  void replay(backend::graph& made, std::span<const command> commands) override {
    const context_scope scope{gpu_};
    for (const spliced_graph::piece& each : static_cast<spliced_graph&>(made).pieces()) {
      if (each.native) {
        api_.check(api_.graph_launch(each.native->executable(), handle()), "launch a graph");
      } else {
        run_all(*this, commands.subspan(each.first, each.size));
      }
    }
  }

  [[nodiscard]] void* native() const override {
    gpu_.streams().share(*this);
    return handle();
  }

  [[nodiscard]] bool is_captured() const override {
    const context_scope scope{gpu_};
    CUstreamCaptureStatus status{};
    api_.check(api_.stream_is_capturing(handle(), &status), "query a stream");
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  std::shared_ptr<backend::event> mark_end_of_captured_graph() override {
    const context_scope scope{gpu_};
    const capture open = current_capture();
    if (!capture_end_ || open.id != capture_) capture_end_ = mark_end_of(gpu_, open.graph);
    capture_ = open.id;
    return capture_end_;
  }

 private:
  struct capture {
    cuuint64_t id = 0;
    CUgraph graph = nullptr;
    std::vector<CUgraphNode> ends;  ///< What the next node follows.
  };

  [[nodiscard]] capture current_capture() const {
    capture open;
    CUstreamCaptureStatus status{};
    const CUgraphNode* ends = nullptr;
    const CUgraphEdgeData* kinds = nullptr;
    std::size_t count = 0;
    api_.check(api_.stream_get_capture_info(handle(), &status, &open.id, &open.graph, &ends, &kinds, &count),
               "query a capture");
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
      api_.fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "add to a capture");
    open.ends.assign(ends, ends + count);
    return open;
  }

  /// To another thread, cudaStreamPerThread names another stream. The legacy one is in order with them all.
  [[nodiscard]] CUstream handle() const {
    return handle_ == CU_STREAM_PER_THREAD && thread_serial() != maker_ ? CU_STREAM_LEGACY : handle_;
  }

  /// A plain copy cannot reach another GPU's pool. This one needs no peer access, and is direct if there is
  /// any.
  void copy_between_peers(const copy_command& copy) {
    const relaxed_scope scope{gpu_};
    if (is_captured()) {
      throw error{errc::feature_not_supported,
                  "CUDA cannot capture a copy of another GPU's buffer: make it outside the capture, or use "
                  "queue::record"};
    }
    api_.check(
        api_.memcpy_peer_async(address(copy.to), static_cast<CUcontext>(copy.to_device), address(copy.from),
                               static_cast<CUcontext>(copy.from_device), copy.size_bytes, handle()),
        "copy between GPUs");
  }

  /// Slower than the kernel, but it loads nothing.
  void fill_by_doubling(const fill_command& fill) {
    auto* const start = static_cast<std::byte*>(fill.to);
    for (std::size_t at = 0; at < fill.pattern_bytes; at += 4) {
      fill_command word{start + at, 1, 4};
      std::copy_n(&fill.pattern[at], 4, word.pattern.begin());
      run(word);
    }
    const std::size_t size_bytes = fill.count * fill.pattern_bytes;
    for (std::size_t done = fill.pattern_bytes; done < size_bytes; done *= 2)
      run(copy_command{start + done, start, std::min(done, size_bytes - done)});
  }

  CUresult enqueue(const fill_command& fill) {
    std::uint32_t value = 0;
    std::memcpy(&value, fill.pattern.data(), sizeof value);
    switch (fill.pattern_bytes) {
      case 1:
        return api_.memset_d8_async(address(fill.to), static_cast<std::uint8_t>(value), fill.count, handle());
      case 2:
        return api_.memset_d16_async(address(fill.to), static_cast<std::uint16_t>(value), fill.count,
                                     handle());
      case 4: return api_.memset_d32_async(address(fill.to), value, fill.count, handle());
      default: return kernel_call{gpu_, fill}.launch(api_, handle());
    }
  }

  const gpu& gpu_;
  const driver& api_;
  CUstream handle_;
  std::uint64_t maker_ = thread_serial();
  owned_stream ownership_;
  counter_pool::lease counter_{gpu_.counters()};
  cuuint64_t capture_ = 0;
  std::shared_ptr<backend::event> capture_end_;
};

}  // namespace

std::unique_ptr<backend::stream> make_stream(const gpu& on) {
  const relaxed_scope scope{on};
  CUstream created = nullptr;
  on.api().check(on.api().stream_create(&created, CU_STREAM_NON_BLOCKING), "create a stream");
  return std::make_unique<stream>(on, created, owned_stream{created, {&on}});
}

std::unique_ptr<backend::stream> adopt_stream(const gpu& on, CUstream native) {
  const context_scope scope{on};
  CUcontext context = nullptr;
  on.api().check(on.api().stream_get_ctx(native, &context), "adopt a stream");
  if (context != on.context()) {
    throw error{errc::invalid,
                fmt::format("this stream is not of the primary context of cuda:{}", on.limits().ordinal)};
  }
  return std::make_unique<stream>(on, native, owned_stream{nullptr, {&on}});
}

}  // namespace kerjit::backend::cuda
