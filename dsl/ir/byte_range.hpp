// Addresses from one up to another.
#pragma once

#include <cstdint>

namespace kerjit::ir {

struct byte_range {
  std::uint64_t begin;
  std::uint64_t end;

  static constexpr byte_range of(std::uint64_t address, std::uint64_t size_bytes) {
    return {address, address + size_bytes};
  }
  static byte_range of(const void* memory, std::uint64_t size_bytes) {
    return of(reinterpret_cast<std::uintptr_t>(memory), size_bytes);
  }

  [[nodiscard]] constexpr bool meets(const byte_range& other) const {
    return begin < other.end && other.begin < end;
  }

  friend bool operator==(const byte_range&, const byte_range&) = default;
};

}  // namespace kerjit::ir
