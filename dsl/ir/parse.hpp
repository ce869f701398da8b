// The IR from text: the inverse of `print`, which describes the form.
#pragma once

#include <string_view>

#include "dsl/ir/function.hpp"
#include "dsl/ir/verify.hpp"

namespace kerjit::ir {

/// Beyond what `print` writes, it takes any names after a `%`, any indentation, blank lines, and comments
/// from a `;` on. The result has passed the verifier. Safe on any bytes, with time and memory in proportion
/// to their number: throws errc::invalid, naming the line.
function parse(std::string_view text, dialect allowed = dialect::portable);

}  // namespace kerjit::ir
