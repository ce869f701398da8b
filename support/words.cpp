#include "support/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace kerjit::support {

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    if (!word.empty()) words.emplace_back(word);
    text.remove_prefix(std::min(text.size(), word.size() + 1));
  }
  return words;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(spaces)));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::string normalized(std::string_view text) {
  std::string result{trimmed(text)};
  // Not std::tolower, which follows the locale.
  std::ranges::transform(result, result.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
  return result;
}

std::string quote(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '\n') {
      literal += "\\n";
    } else if (c == '"' || c == '\\' || (c == '?' && literal.back() == '?')) {
      literal += {'\\', c};
    } else if (c >= ' ' && c <= '~') {
      literal += c;
    } else {
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
  }
  return literal + '"';
}

std::optional<std::string> unquote(std::string_view literal) {
  if (literal.size() < 2 || literal.front() != '"' || literal.back() != '"') return std::nullopt;
  std::string text;
  for (std::string_view rest = literal.substr(1, literal.size() - 2); !rest.empty();) {
    const std::string_view escape = rest.substr(1, 3);
    const char* const end = escape.data() + escape.size();
    unsigned char octal = 0;
    if (rest.front() != '\\') {
      if (rest.front() == '"') return std::nullopt;
      text += rest.front();
      rest.remove_prefix(1);
    } else if (escape.find_first_of("n\"\\?") == 0) {
      text += escape.front() == 'n' ? '\n' : escape.front();
      rest.remove_prefix(2);
    } else {
      const auto [stop, failure] = std::from_chars(escape.data(), end, octal, 8);
      if (escape.size() != 3 || stop != end || failure != std::errc{}) return std::nullopt;
      text += static_cast<char>(octal);
      rest.remove_prefix(4);
    }
  }
  return text;
}

}  // namespace kerjit::support
