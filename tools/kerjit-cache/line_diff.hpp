// The difference between two texts.
#pragma once

#include <string>
#include <string_view>

namespace kerjit::tool {

/// The hunks of a unified diff, or nothing if the texts are equal. It is the shortest unless they differ in
/// thousands of lines.
std::string line_diff(std::string_view before, std::string_view after);

}  // namespace kerjit::tool
