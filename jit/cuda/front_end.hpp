// NVRTC parses one program at a time, in no fair order. This lets those that are needed go first.
#pragma once

#include <condition_variable>
#include <mutex>

#include "jit/demand.hpp"

namespace kerjit::jit::cuda {

/// Thread-safe.
class front_end {
 public:
  /// One program's stay.
  class turn {
   public:
    /// A program that is wanted later waits until no other is being parsed or is waiting to be.
    turn(front_end& shared, const demand_query& wanted) : shared_{&shared} {
      std::unique_lock lock{shared.mutex_};
      shared.left_.wait(lock, [&] { return shared.inside_ == 0 || wanted() != demand::later; });
      ++shared.inside_;
    }
    turn(const turn&) = delete;
    turn& operator=(const turn&) = delete;
    ~turn() {
      const std::scoped_lock lock{shared_->mutex_};
      --shared_->inside_;
      shared_->left_.notify_all();
    }

   private:
    front_end* shared_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable left_;
  unsigned inside_ = 0;
};

}  // namespace kerjit::jit::cuda
