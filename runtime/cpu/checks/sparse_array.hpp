// An array of 2^48 zeroed elements, of which only the parts that have been touched take memory.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>
#include <vector>

namespace kerjit::backend::cpu {

/// Thread-safe, except for `clear`. T is trivial.
template <class T>
class sparse_array {
 public:
  /// Throws std::bad_alloc.
  T& operator[](std::uint64_t index) {
    T*** const top = made(top_, branches);
    T** const middle = made(top[index / leaves / branches % branches], branches);
    return made(middle[index / leaves % branches], leaves)[index % leaves];
  }

  [[nodiscard]] std::size_t size_bytes() const { return size_bytes_; }

  void clear() {
    blocks_.clear();
    top_ = nullptr;
    size_bytes_ = 0;
  }

 private:
  static constexpr std::uint64_t leaves = 1U << 14U;
  static constexpr std::uint64_t branches = 1U << 17U;

  struct free_block {
    void operator()(void* block) const { std::free(block); }  // NOLINT(cppcoreguidelines-no-malloc)
  };

  template <class Element>
  Element* made(Element*& link, std::size_t count) {
    Element* const known = std::atomic_ref{link}.load(std::memory_order_acquire);
    return known != nullptr ? known : make(link, count);
  }

  template <class Element>
  [[gnu::noinline]] Element* make(Element*& link, std::size_t count) {
    // Unlike new, calloc leaves large blocks' pages untouched.
    // NOLINTNEXTLINE(cppcoreguidelines-no-malloc, bugprone-sizeof-expression)
    std::unique_ptr<void, free_block> block{std::calloc(count, sizeof(Element))};
    if (!block) throw std::bad_alloc{};
    const std::scoped_lock lock{mutex_};
    if (link == nullptr) {
      std::atomic_ref{link}.store(static_cast<Element*>(blocks_.emplace_back(std::move(block)).get()));
      size_bytes_ += count * sizeof(Element);  // NOLINT(bugprone-sizeof-expression)
    }
    return link;
  }

  T*** top_ = nullptr;
  std::mutex mutex_;
  std::vector<std::unique_ptr<void, free_block>> blocks_;
  std::atomic<std::size_t> size_bytes_ = 0;
};

}  // namespace kerjit::backend::cpu
