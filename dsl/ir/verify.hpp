// The IR's verifier.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dsl/ir/function.hpp"

namespace kerjit::ir {

/// Whether a function may hold the KJ_PLANNED operations, which most passes do not take.
enum class dialect : std::uint8_t { portable, planned };

struct defect {
  value at;  ///< The instruction that has the problem, or `no_value`.
  std::string_view problem;
};

/// The first broken invariant, if any. Safe on arbitrary contents, such as a function read from a file.
std::optional<defect> first_defect(const function& f, dialect allowed = dialect::portable);
/// Likewise, as a sentence.
std::optional<std::string> find_defect(const function& f, dialect allowed = dialect::portable);

}  // namespace kerjit::ir
