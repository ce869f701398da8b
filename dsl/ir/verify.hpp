// The IR's verifier.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dsl/ir/function.hpp"

namespace kerjit::ir {

/// Whether a function may hold the KJ_PLANNED operations, which most passes do not take.
enum class dialect : std::uint8_t { portable, planned };

/// The first broken invariant, if any. Safe on arbitrary contents, such as a function read from a file.
std::optional<std::string> find_defect(const function& f, dialect allowed = dialect::portable);

}  // namespace kerjit::ir
