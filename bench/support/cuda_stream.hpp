// A stream of a CUDA peer's own.
#pragma once

#include <functional>
#include <memory>

struct CUstream_st;

namespace kerjit::bench {

class cuda_stream {
 public:
  cuda_stream();

  [[nodiscard]] CUstream_st* get() const { return handle_.get(); }

  /// Captures `work` as a plain graph, and returns what launches it.
  [[nodiscard]] std::function<void()> capture(const std::function<void()>& work) const;
  void wait() const;

  /// Bytes a second, by the memory's clock and the width of its bus.
  [[nodiscard]] static double peak_bandwidth();

 private:
  std::shared_ptr<CUstream_st> handle_;
};

}  // namespace kerjit::bench
