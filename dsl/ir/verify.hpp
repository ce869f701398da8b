// The IR's verifier.
#pragma once

#include <optional>
#include <string>

#include "dsl/ir/function.hpp"

namespace kerjit::ir {

/// The first broken invariant, if any. Safe on arbitrary contents, such as a function read from a file.
std::optional<std::string> find_defect(const function& f);

}  // namespace kerjit::ir
