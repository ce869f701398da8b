// A 128-bit hash, for keys and checksums.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kerjit::jit::cache {

struct digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  static constexpr std::size_t digits = 32;  ///< Of `hex`.

  /// XXH3. It detects damage; it does not resist forgery.
  static digest of(std::span<const std::byte> bytes);
  /// Reads exactly what `hex` writes.
  static std::optional<digest> from_hex(std::string_view text);

  /// In lower case.
  [[nodiscard]] std::string hex() const;

  friend auto operator<=>(const digest&, const digest&) = default;
};

}  // namespace kerjit::jit::cache
