// Neighbouring elements that move as a few words in one access.
#pragma once

#include <span>
#include <vector>

#include "jit/passes/tiles/gpu/threads.hpp"

namespace kerjit::jit::tiles::gpu {

/// `count` is a power of two. The run takes at most 16 bytes, and its address is aligned to its size.
class run {
 public:
  run(thread_writer& out, ir::type element, int count);

  /// Words of zeros unless `test` holds.
  [[nodiscard]] std::vector<val> load_words(val test, val address) const;
  [[nodiscard]] std::vector<val> unpack(std::span<const val> words) const;
  [[nodiscard]] std::vector<val> load(val address) const {
    return unpack(load_words(out_.truth(true), address));
  }

  [[nodiscard]] std::vector<val> pack(std::span<const val> elements) const;
  void store_words(val test, val address, std::span<const val> words) const;
  void store(val test, val address, std::span<const val> elements) const {
    store_words(test, address, pack(elements));
  }

 private:
  [[nodiscard]] std::uint64_t access() const;
  [[nodiscard]] val pack_word(std::span<const val> elements) const;

  thread_writer& out_;
  ir::type element_;
  int count_;
  ir::type word_;
  int words_;
};

/// The `count` elements of a fragment from slot (i, j) on.
std::vector<val> elements_from(const fragment& x, int i, int j, int count);

}  // namespace kerjit::jit::tiles::gpu
