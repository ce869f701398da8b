// The IR as text, for people.
#pragma once

#include <string>
#include <string_view>

#include "dsl/ir/function.hpp"

namespace kerjit::ir {

/// One line per instruction, indented by region. Holds only printable ASCII and newlines.
std::string print(const function& f);

/// `text` as a C string literal that holds only printable ASCII.
std::string quote(std::string_view text);

}  // namespace kerjit::ir
