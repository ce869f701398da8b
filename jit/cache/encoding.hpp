// Values as bytes.
//
//   integer, bool, enumeration   LEB128; a signed integer as its 64-bit two's complement
//   string, bytes                the length, then the bytes
//   array                        the elements
//   vector                       the count, then the elements
//   record                       its fields, each a name and then its value as bytes; an empty name ends it
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "jit/cache/fields.hpp"

namespace kerjit::jit::cache {

class writer {
 public:
  std::vector<std::byte> bytes;

  void put_number(std::uint64_t number);
  void put(std::span<const std::byte> raw);
  void put(const std::vector<std::byte>& raw) { put(std::span{raw}); }
  void put(std::string_view text) { put(std::as_bytes(std::span{text})); }

  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void put(T number) {
    put_number(static_cast<std::uint64_t>(number));
  }

  template <class T, std::size_t N>
  void put(const std::array<T, N>& elements) {
    for (const T& element : elements) put(element);
  }

  template <class T>
  void put(const std::vector<T>& elements) {
    put(elements.size());
    for (const T& element : elements) put(element);
  }

  template <record T>
  void put(const T& whole) {
    writer value;
    fields<T>::for_each(whole, [&](std::string_view name, const auto& member) {
      value.bytes.clear();
      value.put(member);
      if (is_later_field(name) && value.bytes == std::vector{std::byte{0}}) return;
      put(name);
      put(value.bytes);
    });
    put("");
  }
};

/// Safe on any bytes: what does not fit throws errc::invalid.
class reader {
 public:
  explicit reader(std::span<const std::byte> bytes) : rest_{bytes} {}

  [[noreturn]] static void malformed(std::string_view what);

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  std::uint64_t get_number();
  /// A number below `bound`.
  std::uint64_t get_index(std::uint64_t bound);
  std::span<const std::byte> get_bytes();
  std::string_view get_text();

  void get(std::vector<std::byte>& raw);
  void get(std::string& text) { text = get_text(); }

  template <std::integral T>
  void get(T& number) {
    const std::uint64_t stored = get_number();
    number = static_cast<T>(stored);
    if (static_cast<std::uint64_t>(number) != stored) malformed("a number is out of range");
  }

  template <class T>
    requires std::is_enum_v<T>
  void get(T& choice) {
    choice = static_cast<T>(get_index(value_names(T{}).size()));
  }

  template <class T, std::size_t N>
  void get(std::array<T, N>& elements) {
    for (T& element : elements) get(element);
  }

  template <class T>
  void get(std::vector<T>& elements) {
    const std::uint64_t count = get_number();
    if (count > rest_.size() * max_expansion / sizeof(T)) malformed("a list is longer than its data");
    elements.assign(count, T{});
    for (T& element : elements) get(element);
  }

  template <record T>
  void get(T& whole) {
    for (std::string_view stored = get_text(); !stored.empty(); stored = get_text()) {
      reader value{get_bytes()};
      fields<T>::for_each(whole, [&](std::string_view name, auto& member) {
        if (name == stored) value.get(member);
      });
    }
  }

 private:
  /// Bytes of memory for each stored byte. The most that a writer's output needs is for empty strings.
  static constexpr std::size_t max_expansion = sizeof(std::string);

  std::span<const std::byte> rest_;
};

}  // namespace kerjit::jit::cache
