// The record of one access, and of the accesses to one cell of memory.
//
// Each work-group has a clock, which it advances when its items synchronise. Groups draw their times in
// blocks from one counter, so a time also tells whose it is.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "jit/checks/event.hpp"

namespace kerjit::backend::cpu {

using logical_time = std::uint64_t;
inline constexpr logical_time times_per_block = 64;

/// One word, so that another thread never sees half of it. From the top: a zero, 35 bits of time, 11 of the
/// item's position, 3 of `access_bits` and 14 of the event's text. Zero stands for no access.
struct stamp {
  static constexpr logical_time end_of_time = logical_time{1} << 35U;
  static constexpr std::uint32_t positions = 1U << 11U;
  static constexpr std::uint32_t unknown_text = (1U << 14U) - 1;

  static stamp of(logical_time time, std::uint32_t position = 0, const jit::checks::event& access = {}) {
    return {time << 28U | position << 17U | (access.how & 7U) << 14U | std::min(access.text, unknown_text)};
  }

  /// The bits in which the stamps of one item agree, and those of one item within one block of time.
  static std::uint64_t position_bits() { return of(0, positions - 1).bits; }
  static std::uint64_t item_bits() { return of(end_of_time - times_per_block, positions - 1).bits; }

  [[nodiscard]] logical_time time() const { return bits >> 28U; }
  [[nodiscard]] std::uint32_t position() const { return (bits >> 17U) % positions; }
  [[nodiscard]] bool has(jit::checks::access_bits how) const { return (bits >> 14U & how & 7U) != 0; }
  [[nodiscard]] std::uint32_t text() const { return bits & unknown_text; }
  [[nodiscard]] stamp lanes_on(std::uint32_t lanes) const { return {bits + of(0, lanes).bits}; }

  std::uint64_t bits;
};

/// A word that several threads read and write in no particular order.
class shared_word {
 public:
  [[nodiscard]] std::uint64_t get() { return std::atomic_ref{bits_}.load(std::memory_order_relaxed); }
  void set(std::uint64_t bits) { std::atomic_ref{bits_}.store(bits, std::memory_order_relaxed); }

  void raise_to(std::uint64_t bits) {
    for (std::uint64_t seen = get();
         seen < bits && !std::atomic_ref{bits_}.compare_exchange_weak(seen, bits);) {
    }
  }

  /// For memory that one thread has to itself, where the compiler may then use vectors.
  std::uint64_t& unshared() { return bits_; }

 private:
  std::uint64_t bits_;
};

/// The last plain write, then two reads or atomics: whoever writes next, one of them is another item's.
struct cell {
  static constexpr std::size_t stamps = 3;

  shared_word& operator[](std::size_t n) const { return first[n * stride]; }

  shared_word* first;
  std::size_t stride;
};

}  // namespace kerjit::backend::cpu
