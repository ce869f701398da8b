// Places tiles in work-group memory, where those that are never needed together can share their bytes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit::tiles {

class arena {
 public:
  explicit arena(std::int64_t alignment) : alignment_{alignment} {}

  /// The lowest offset that is free from instruction `first` to `last`.
  std::int64_t place(std::int64_t bytes, ir::value first, ir::value last) {
    std::int64_t start = 0;
    for (const tenant& each : by_start_) {
      const bool meets = each.first <= last && first <= each.last;
      if (meets && each.start < start + bytes) start = std::max(start, each.end);
    }
    const tenant placed{start, ir::round_up(start + bytes, alignment_), first, last};
    by_start_.insert(std::ranges::upper_bound(by_start_, start, {}, &tenant::start), placed);
    size_ = std::max(size_, placed.end);
    return start;
  }

  [[nodiscard]] std::int64_t size_bytes() const { return size_; }

 private:
  struct tenant {
    std::int64_t start;
    std::int64_t end;
    ir::value first;
    ir::value last;
  };

  std::int64_t alignment_;
  std::int64_t size_ = 0;
  std::vector<tenant> by_start_;
};

}  // namespace kerjit::jit::tiles
