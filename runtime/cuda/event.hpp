// Positions in CUDA streams, and the ends of other code's graphs.
#pragma once

#include <memory>

#include "runtime/cuda/gpu.hpp"

namespace kerjit::backend::cuda {

class event final : public backend::event {
 public:
  event(const gpu& on, CUstream stream, bool timed);

  [[nodiscard]] CUevent handle() const { return handle_.get(); }

  [[nodiscard]] bool is_complete() const override;
  void wait() const override;
  [[nodiscard]] double seconds_since(const backend::event& start) const override;

 private:
  const gpu& gpu_;
  owned<CUevent, &driver::event_destroy> handle_;
};

/// Completes when the graph, its copies and its executables are gone. Waiting for it returns at once.
std::shared_ptr<backend::event> mark_end_of(const gpu& on, CUgraph graph);

}  // namespace kerjit::backend::cuda
