// The IR as text, which `parse` reads back.
//
//     kernel "twice"
//     .parameters {kind=span offset=72 size_bytes=16 element_bytes=4 element_alignment=4 read written}
//     .argument_bytes 88
//       %0 = ptr argument #72
//       %1 = f32 load %0 align 4 at "twice.cpp" 12
//       %2 = f32 add %1 %1
//       store %0 %2 align 4
//
// A line that starts with a dot gives a field of the metadata, or one more element of a list there. Fields
// that have their default are left out, and a flag that is set is only named. `.strings` lines give the
// function's strings, unless those are just the ones that instructions show, in that order.
//
// An instruction is its name, its type, its operation, its operands, its immediate and its source line. An
// immediate is put in words where they say all of it, and is otherwise a `#` and a number.
#pragma once

#include <kerjit/error.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "dsl/ir/function.hpp"

namespace kerjit::ir {

enum class source_lines : std::uint8_t { hidden, shown };

/// One line per instruction, indented by region. Holds only printable ASCII and newlines.
std::string print(const function& f, source_lines lines = source_lines::hidden);

/// Without the underscore that keeps it from being a keyword of C++.
std::string_view printed_name(opcode op);

/// A number of this type, given its bits, in the fewest digits that tell it from any other.
std::string format_value(type t, std::uint64_t bits);

/// An error whose message starts with the kernel's name.
error kernel_error(errc code, std::string_view name, std::string_view problem);
inline error kernel_error(errc code, const metadata& kernel, std::string_view problem) {
  return kernel_error(code, kernel.name, problem);
}

}  // namespace kerjit::ir
