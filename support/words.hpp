// People's text: taken apart as they type it, and quoted when it is shown.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerjit::support {

/// The parts between any of the separators, without the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// `text` without the spaces around it.
std::string_view trimmed(std::string_view text);

/// `text` in lower case, without the spaces around it.
std::string normalized(std::string_view text);

/// `text` as a C string literal that holds only printable ASCII.
std::string quote(std::string_view text);
/// The inverse of `quote`; nothing if `literal` is not a whole literal with only its escapes.
std::optional<std::string> unquote(std::string_view literal);

}  // namespace kerjit::support
