// The IR as text, for people.
#pragma once

#include <kerjit/error.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "dsl/ir/function.hpp"

namespace kerjit::ir {

/// One line per instruction, indented by region. Holds only printable ASCII and newlines.
std::string print(const function& f);

/// A number of this type, given its bits, in the fewest digits that tell it from any other.
std::string format_value(type t, std::uint64_t bits);

/// An error whose message starts with the kernel's name.
error kernel_error(errc code, std::string_view name, std::string_view problem);
inline error kernel_error(errc code, const metadata& kernel, std::string_view problem) {
  return kernel_error(code, kernel.name, problem);
}

}  // namespace kerjit::ir
