// Settings as people type them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kerjit::jit {

/// The parts between any of the separators, without the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// `text` without the spaces around it.
std::string_view trimmed(std::string_view text);

/// `text` in lower case, without the spaces around it.
std::string normalized(std::string_view text);

}  // namespace kerjit::jit
