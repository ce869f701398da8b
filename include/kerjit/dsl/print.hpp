// Printing and asserting on the device.
#pragma once

#include <kerjit/dsl/control.hpp>

#include <string_view>

namespace kerjit {
namespace detail {

struct printed {
  template <class V>
  explicit printed(const V& x) {
    if constexpr (is_complex<host<V>>) {
      value = handle_of(x.real());
      imaginary = handle_of(x.imag());
    } else if constexpr (scalar<V> || std::is_base_of_v<leaf, V>) {
      value = handle_of(x);
    } else {
      static_assert(never<V>, "kerjit: print takes numbers and pointers");
    }
  }

  handle value{};
  handle imaginary{};  ///< Of no trace, unless it is a complex number.
};

void print(std::string_view format, std::initializer_list<printed> values);
void assert_that(const condition& test, std::string_view source_text);

}  // namespace detail

/// Writes to standard output by the time the queue is next waited for. Each `{}` takes one of up to 32
/// numbers or pointers, and is written as std::format would: `{:8.3f}`, `{:#x}`, and `{{` for a brace. A
/// complex number counts as two, and is written as a stream would: `(1,2)`.
template <class... Vs>
void print(std::string_view format, const Vs&... values) {
  detail::print(format, {detail::printed{values}...});
}

}  // namespace kerjit

/// If the test fails, the item ends and the queue's next wait throws errc::device_fault with this line. The
/// device stays usable. NDEBUG does not remove it.
#define KJ_ASSERT(...) ::kerjit::detail::assert_that((__VA_ARGS__), #__VA_ARGS__)
#define $assert KJ_ASSERT
