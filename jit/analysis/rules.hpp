// What a kernel must obey on every device.
#pragma once

#include <optional>
#include <string>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

/// A sentence about the first rule that the kernel breaks, with the line. Assumes that its metadata describes
/// it.
std::optional<std::string> find_broken_rule(const ir::function& f);

/// Likewise for a loop that waits for memory to change, but reads it with plain loads. Ask before `simplify`,
/// which drops such a loop, as it does nothing.
std::optional<std::string> find_plain_poll(const ir::function& f);

/// Likewise for a function of a tile's elements that changes a variable or an array from outside it. Ask
/// before `simplify`, which takes such a function apart.
std::optional<std::string> find_shared_by_elements(const ir::function& f);

}  // namespace kerjit::jit
