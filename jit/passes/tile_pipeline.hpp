// The passes that a tile kernel goes through before those of any other.
#pragma once

#include <string_view>
#include <vector>

#include "jit/passes/pass.hpp"
#include "jit/variants/target.hpp"
#include "jit/variants/variant.hpp"

namespace kerjit::jit::tiles {

/// Gives a kernel of work-items, one work-group to a program, that declares the size of its groups.
ir::function lower(const ir::function& canonical, const variant& wanted, const target& for_target,
                   bool is_checked, const pass_runner& runner);

void add_optional_passes(std::vector<std::string_view>& names);

}  // namespace kerjit::jit::tiles
