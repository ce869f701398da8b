// Which of a kernel's ticket counters each launch uses, so that launches which may run together never share
// one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/backend/backend.hpp"

namespace kerjit::backend::cuda {

/// Thread-safe.
class counter_pool {
 public:
  /// For a stream or for a graph's node, whose launches each wait for the one before.
  class lease {
   public:
    /// It must outlast those launches, unless `end` comes after them.
    explicit lease(counter_pool& pool, std::shared_ptr<const backend::event> end = nullptr)
        : pool_{pool}, end_{std::move(end)} {}
    lease(const lease&) = delete;
    lease& operator=(const lease&) = delete;
    ~lease() {
      if (number_ != 0) pool_.give_back({number_, std::move(end_)});
    }

    /// Takes one when first asked. It is 0 while none is free, and a kernel then deals its programs evenly.
    std::uint32_t number() {
      if (number_ == 0) number_ = pool_.take();
      return number_;
    }

   private:
    counter_pool& pool_;
    std::shared_ptr<const backend::event> end_;
    std::uint32_t number_ = 0;
  };

 private:
  struct returned {
    std::uint32_t number;
    std::shared_ptr<const backend::event> end;
  };

  std::uint32_t take() {
    const std::scoped_lock lock{mutex_};
    const auto found = std::ranges::find_if(
        returned_, [](const returned& each) { return !each.end || each.end->is_complete(); });
    if (found == returned_.end()) {
      returned_.reserve(ir::ticket_counters);
      return made_ + 1 < ir::ticket_counters ? ++made_ : 0;
    }
    const std::uint32_t number = found->number;
    returned_.erase(found);
    return number;
  }

  void give_back(returned counter) {
    const std::scoped_lock lock{mutex_};
    returned_.push_back(std::move(counter));
  }

  std::mutex mutex_;
  std::vector<returned> returned_;
  std::uint32_t made_ = 0;
};

}  // namespace kerjit::backend::cuda
