#include "jit/cache/encoding.hpp"

#include <kerjit/error.hpp>

namespace kerjit::jit::cache {

void writer::put_number(std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<std::byte>(number | 0x80));
  bytes.push_back(static_cast<std::byte>(number));
}

void writer::put(std::span<const std::byte> raw) {
  put_number(raw.size());
  bytes.insert(bytes.end(), raw.begin(), raw.end());
}

void reader::malformed(std::string_view what) { throw error{errc::invalid, std::string{what}}; }

std::uint64_t reader::get_number() {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = std::to_integer<std::uint64_t>(rest_.front());
    rest_ = rest_.subspan(1);
    number |= (byte & 0x7f) << shift;
    if (byte < 0x80) return number;
  }
  malformed("a number does not end");
}

std::uint64_t reader::get_index(std::uint64_t bound) {
  const std::uint64_t index = get_number();
  if (index >= bound) malformed("an index is out of range");
  return index;
}

std::span<const std::byte> reader::get_bytes() {
  const std::uint64_t length = get_number();
  if (length > rest_.size()) malformed("a field is longer than its data");
  const std::span<const std::byte> raw = rest_.first(length);
  rest_ = rest_.subspan(length);
  return raw;
}

std::string_view reader::get_text() {
  const std::span<const std::byte> raw = get_bytes();
  return {reinterpret_cast<const char*>(raw.data()), raw.size()};
}

void reader::get(std::vector<std::byte>& raw) {
  const std::span<const std::byte> stored = get_bytes();
  raw.assign(stored.begin(), stored.end());
}

}  // namespace kerjit::jit::cache
