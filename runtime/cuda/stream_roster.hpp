// The streams that kerjit uses on one GPU, for telling whether a wait for the whole GPU would be short.
#pragma once

#include <mutex>
#include <vector>

#include "runtime/backend/backend.hpp"
#include "runtime/cuda/driver.hpp"

namespace kerjit::backend::cuda {

/// Thread-safe.
class stream_roster {
 public:
  void add(const backend::stream& member, CUstream handle, bool is_shared);
  /// Other code has its handle from now on.
  void share(const backend::stream& member);
  void remove(const backend::stream& member) noexcept;

  /// Whether all are known to have no work. Other code may destroy a shared stream, so only the one that is
  /// `asking`, which may be null, is looked at. Call it in a relaxed scope.
  [[nodiscard]] bool is_idle(const driver& api, const backend::stream* asking);

 private:
  struct entry {
    const backend::stream* member;
    CUstream handle;
    bool is_shared;
  };

  std::mutex mutex_;
  std::vector<entry> entries_;
};

}  // namespace kerjit::backend::cuda
