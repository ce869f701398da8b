// What a kernel must obey on every device.
#pragma once

#include <optional>
#include <string>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

/// A sentence about the first rule that the kernel breaks, with the line. Assumes that its metadata describes
/// it.
std::optional<std::string> find_broken_rule(const ir::function& f);

}  // namespace kerjit::jit
