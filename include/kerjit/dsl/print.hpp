// Printing and asserting on the device.
#pragma once

#include <kerjit/dsl/control.hpp>

#include <string_view>

namespace kerjit {
namespace detail {

void print(std::string_view format, std::initializer_list<handle> values);
void assert_that(const condition& test, std::string_view source_text);

}  // namespace detail

/// Writes to standard output by the time the queue is next waited for. Each `{}` takes one of up to 32
/// numbers or pointers, and is written as std::format would: `{:8.3f}`, `{:#x}`, and `{{` for a brace.
template <class... Vs>
void print(std::string_view format, const Vs&... values) {
  static_assert(((scalar<Vs> || std::is_base_of_v<detail::leaf, Vs>) && ...),
                "kerjit: print takes numbers and pointers");
  detail::print(format, {detail::handle_of(values)...});
}

}  // namespace kerjit

/// If the test fails, the item ends and the queue's next wait throws errc::device_fault with this line. The
/// device stays usable. NDEBUG does not remove it.
#define KJ_ASSERT(...) ::kerjit::detail::assert_that((__VA_ARGS__), #__VA_ARGS__)
#define $assert KJ_ASSERT
