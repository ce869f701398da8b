#include "dsl/ir/print_format.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <new>

namespace kerjit::ir {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// A width and a precision have three digits each.
constexpr std::size_t most_digits = 3;
using number_text = std::array<char, 2048>;

/// [[fill]align][sign][#][0][width][.precision][type]. A character that is absent is 0.
struct field_style {
  std::string_view fill = " ";
  char align = 0;
  char sign = 0;
  bool is_alternate = false;
  bool pads_with_zeros = false;
  int width = 0;
  int precision = -1;
  char letter = 0;

  [[nodiscard]] bool has_number_flags() const { return sign != 0 || is_alternate || pads_with_zeros; }
};

bool is_real(printed_as kind) { return kind == printed_as::single_real || kind == printed_as::double_real; }

std::string_view letters_for(printed_as kind) {
  if (is_real(kind)) return "aAeEfFgG";
  if (kind == printed_as::address) return "pbBdoxX";
  return kind == printed_as::boolean ? "sbBdoxX" : "cbBdoxX";
}

std::optional<field_style> parse(printed_as kind, std::string_view text) {
  const auto take = [&](std::string_view any_of) {
    const char next = !text.empty() && any_of.find(text.front()) != npos ? text.front() : '\0';
    text.remove_prefix(next != 0 ? 1 : 0);
    return next;
  };
  const auto take_number = [&](int& number) {
    const std::string_view digits =
        text.substr(0, std::min(text.find_first_not_of("0123456789"), most_digits));
    text.remove_prefix(digits.size());
    return std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc{};
  };
  field_style style;
  // The fill is one character of UTF-8.
  const std::size_t fill_bytes =
      text.empty() ? 0 : std::max(std::countl_one(static_cast<unsigned char>(text.front())), 1);
  if (fill_bytes < text.size() && std::string_view{"<>^"}.find(text[fill_bytes]) != npos) {
    style.fill = text.substr(0, fill_bytes);
    text.remove_prefix(fill_bytes);
  }
  style.align = take("<>^");
  style.sign = take("+- ");
  style.is_alternate = take("#") != 0;
  style.pads_with_zeros = take("0") != 0;
  take_number(style.width);
  if (take(".") != 0 && (!take_number(style.precision) || !is_real(kind))) return std::nullopt;
  style.letter = take(letters_for(kind));
  const bool is_text = style.letter == 'c' || style.letter == 's';
  if (!text.empty() || style.fill.find_first_of("{}") != npos || (is_text && style.has_number_flags()))
    return std::nullopt;
  return style;
}

template <class... Arguments>
std::string to_text(Arguments... arguments) {
  number_text text;  // NOLINT(cppcoreguidelines-pro-type-member-init): only what is written is read
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), arguments...).ptr};
}

std::string pad(const field_style& style, const std::string& text, char usual_align) {
  const int missing = style.width - static_cast<int>(text.size());
  const char align = style.align != 0 ? style.align : usual_align;
  const int before = align == '^' ? missing / 2 : missing * (align == '>' ? 1 : 0);
  std::string padded;
  for (int n = 0; n < before; ++n) padded += style.fill;
  padded += text;
  for (int n = before; n < missing; ++n) padded += style.fill;
  return padded;
}

char lower_letter(const field_style& style) {
  return style.letter >= 'A' && style.letter <= 'Z' ? static_cast<char>(style.letter - 'A' + 'a')
                                                    : style.letter;
}

std::string finish_number(const field_style& style, bool is_negative, std::string_view prefix,
                          const std::string& digits) {
  std::string text = is_negative ? "-" : "";
  if (!is_negative && (style.sign == '+' || style.sign == ' ')) text += style.sign;
  text += prefix;
  if (style.pads_with_zeros && style.align == 0)
    text.append(std::max(style.width - static_cast<int>(text.size() + digits.size()), 0), '0');
  text += digits;
  if (lower_letter(style) != style.letter) {
    for (char& each : text) each = each >= 'a' && each <= 'z' ? static_cast<char>(each - 'a' + 'A') : each;
  }
  return pad(style, text, '>');
}

std::string format_integer(const field_style& style, bool is_negative, std::uint64_t magnitude) {
  const auto in_base = [&](int base, std::string_view prefix) {
    return finish_number(style, is_negative, style.is_alternate ? prefix : "", to_text(magnitude, base));
  };
  switch (lower_letter(style)) {
    case 'b': return in_base(2, "0b");
    case 'o': return in_base(8, magnitude != 0 ? "0" : "");
    case 'x': return in_base(16, "0x");
    default: return in_base(10, "");
  }
}

template <class Real>
std::string digits_of(const field_style& style, Real magnitude) {
  const int precision = style.precision < 0 ? 6 : style.precision;
  switch (lower_letter(style)) {
    case 'a':
      return style.precision < 0 ? to_text(magnitude, std::chars_format::hex)
                                 : to_text(magnitude, std::chars_format::hex, precision);
    case 'e': return to_text(magnitude, std::chars_format::scientific, precision);
    case 'f': return to_text(magnitude, std::chars_format::fixed, precision);
    default:
      return style.letter == 0 && style.precision < 0
                 ? to_text(magnitude)
                 : to_text(magnitude, std::chars_format::general, precision);
  }
}

/// It always has a point, and with `g` it keeps its trailing zeros.
std::string alternate_form(const field_style& style, const std::string& digits) {
  const std::size_t end = std::min(digits.find(lower_letter(style) == 'a' ? 'p' : 'e'), digits.size());
  std::string kept = digits.substr(0, end);
  if (kept.find('.') == npos) kept += '.';
  if (lower_letter(style) == 'g') {
    const std::size_t first = kept.find_first_not_of("0.");
    const std::string_view significant = std::string_view{kept}.substr(first != npos ? first : 0);
    const auto count = std::ssize(significant) - std::ranges::count(significant, '.');
    kept.append(std::max<std::ptrdiff_t>((style.precision < 0 ? 6 : style.precision) - count, 0), '0');
  }
  return kept + digits.substr(end);
}

template <class Real>
std::string format_real(field_style style, Real x) {
  std::string digits = digits_of(style, std::abs(x));
  style.pads_with_zeros &= std::isfinite(x);
  if (style.is_alternate && std::isfinite(x)) digits = alternate_form(style, digits);
  return finish_number(style, std::signbit(x), "", digits);
}

std::string format_field(printed_as kind, field_style style, std::uint64_t bits) {
  if (kind == printed_as::single_real)
    return format_real(style, static_cast<float>(std::bit_cast<double>(bits)));
  if (kind == printed_as::double_real) return format_real(style, std::bit_cast<double>(bits));
  if (style.letter == 'c') return pad(style, std::string(1, static_cast<char>(bits)), '<');
  if (kind == printed_as::boolean &&
      (style.letter == 's' || (style.letter == 0 && !style.has_number_flags())))
    return pad(style, bits != 0 ? "true" : "false", '<');
  if (kind == printed_as::address && (style.letter == 'p' || style.letter == 0)) {
    style.letter = 'x';
    style.is_alternate = true;
  }
  const bool is_negative = kind == printed_as::signed_integer && static_cast<std::int64_t>(bits) < 0;
  return format_integer(style, is_negative, is_negative ? -bits : bits);
}

std::string format_conversion(const std::string& conversion, std::uint64_t bits) {
  number_text text{};
  const auto print = [&](auto number) {
    return std::snprintf(text.data(), text.size(), conversion.c_str(), number);
  };
  if (letters_for(printed_as::double_real).find(conversion.back()) != npos) {
    print(std::bit_cast<double>(bits));
  } else if (std::string_view{"duxXo"}.find(conversion.back()) != npos) {
    conversion.find("ll") != npos ? print(static_cast<unsigned long long>(bits))
                                  : print(static_cast<unsigned>(bits));
  }
  return text.data();
}

/// `field` starts with its percent sign.
std::string format_value(std::string_view field, std::uint64_t bits) {
  if (field.size() < 4 || field[1] != '{') return format_conversion(std::string{field}, bits);
  const auto kind = static_cast<printed_as>(field[2]);
  return format_field(kind, parse(kind, field.substr(3, field.size() - 4)).value_or(field_style{}), bits);
}

}  // namespace

std::optional<std::string> print_field(printed_as kind, std::string_view specification) {
  if (!parse(kind, specification)) return std::nullopt;
  return std::string{"%{"} + static_cast<char>(kind) + std::string{specification} + '}';
}

std::string format_line(std::string_view format, std::span<const std::uint64_t> values) {
  std::string line;
  for (std::size_t start = format.find('%'); start != npos; start = format.find('%')) {
    const std::size_t last = format.substr(start).starts_with("%{")
                                 ? format.find('}', start)
                                 : format.find_first_not_of("-+ #.l0123456789", start + 1);
    if (last == npos) break;
    line += format.substr(0, start);
    if (format[last] == '%') {
      line += '%';
    } else if (!values.empty()) {
      line += format_value(format.substr(start, last + 1 - start), values.front());
      values = values.subspan(1);
    }
    format.remove_prefix(last + 1);
  }
  return line += format;
}

void print_line(const char* format, const std::uint64_t* values, std::uint64_t count) noexcept {
  try {
    const std::string line = format_line(format, {values, count});
    static_cast<void>(std::fwrite(line.data(), 1, line.size(), stdout));
  } catch (const std::bad_alloc&) {
    static_cast<void>(std::fputs("kerjit: print lost a line, as memory ran out\n", stderr));
  }
}

}  // namespace kerjit::ir
