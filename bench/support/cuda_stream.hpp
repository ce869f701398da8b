// A stream of a CUDA peer's own.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>

struct CUstream_st;

namespace kerjit::bench {

/// When a kernel lets the next one start: never, at its own end, once its predecessor has ended, or at once.
enum class overlap : std::uint8_t { none, at_end, after_wait, early };
inline constexpr std::array overlaps{overlap::none, overlap::at_end, overlap::after_wait, overlap::early};

class cuda_stream {
 public:
  cuda_stream();

  [[nodiscard]] CUstream_st* get() const { return handle_.get(); }

  /// Captures `work` as a graph, and returns what launches it.
  [[nodiscard]] std::function<void()> capture(const std::function<void()>& work) const;
  void wait() const;

  /// Bytes a second, by the memory's clock and the width of its bus.
  [[nodiscard]] static double peak_bandwidth();

 private:
  std::shared_ptr<CUstream_st> handle_;
};

}  // namespace kerjit::bench
