// The text of a `print` operation, and what becomes of it on every device.
//
// `%%` is a percent sign. A field is `%{`, a `printed_as`, one of std::format's specifications and `}`. IR
// that release 0.1 stored has printf's conversions in place of such fields.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kerjit::ir {

/// The operand is an i64, a u64 or, for both kinds of real number, an f64.
enum class printed_as : char {
  signed_integer = 'i',
  unsigned_integer = 'u',
  boolean = 'b',
  address = 'p',
  single_real = 'f',
  double_real = 'd',
};

/// Empty if the specification does not suit such a value.
std::optional<std::string> print_field(printed_as kind, std::string_view specification);

/// Takes each operand's bits.
std::string format_line(std::string_view format, std::span<const std::uint64_t> values);

/// Writes that line to standard output, in one piece.
void print_line(const char* format, const std::uint64_t* values, std::uint64_t count) noexcept;

}  // namespace kerjit::ir
