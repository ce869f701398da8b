// Small blocks of a GPU's memory that a stream has freed, and can use again without a call of the driver.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

namespace kerjit::runtime {

/// Not thread-safe.
class spare_blocks {
 public:
  struct block {
    void* memory;
    std::size_t size_bytes;
  };

  /// Returns false for a large block. To make room, it first calls `free` on the oldest, and if that throws,
  /// nothing has changed.
  bool keep(block freed, std::invocable<block> auto free) {
    if (freed.size_bytes > largest_bytes) return false;
    if (blocks_.size() == most_blocks) {
      free(blocks_.front());
      blocks_.erase(blocks_.begin());
    }
    blocks_.push_back(freed);
    return true;
  }

  /// Null if none has just that size. It takes the lowest, so a call that repeats gets the same addresses.
  void* take(std::size_t size_bytes) {
    const auto found = std::ranges::min_element(blocks_, {}, [&](const block& each) {
      return std::pair{each.size_bytes != size_bytes, each.memory};
    });
    if (found == blocks_.end() || found->size_bytes != size_bytes) return nullptr;
    void* const memory = found->memory;
    blocks_.erase(found);
    return memory;
  }

  std::vector<block> take_all() { return std::exchange(blocks_, {}); }

 private:
  /// The kernels that use a larger block take longer than the driver does to allocate it.
  static constexpr std::size_t largest_bytes = std::size_t{1} << 20U;
  static constexpr std::size_t most_blocks = 32;

  std::vector<block> blocks_;
};

}  // namespace kerjit::runtime
