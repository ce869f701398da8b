#include "jit/cache/digest.hpp"

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <charconv>

namespace kerjit::jit::cache {

digest digest::of(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::optional<digest> digest::from_hex(std::string_view text) {
  if (text.size() != 32 || text.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return std::nullopt;
  }
  digest result;
  std::from_chars(text.data(), text.data() + 16, result.high, 16);
  std::from_chars(text.data() + 16, text.data() + 32, result.low, 16);
  return result;
}

std::string digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

}  // namespace kerjit::jit::cache
