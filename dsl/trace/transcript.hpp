// What a lambda traces, in a form that is only good for comparing. It costs far less than IR does.
#pragma once

#include <kerjit/dsl/signature.hpp>

#include <cstdint>
#include <vector>

namespace kerjit::trace {

/// Recipes with equal outlines and transcripts give the same instructions. Throws what tracing does.
std::vector<std::uint64_t> transcript_of(const detail::kernel_recipe& recipe);

}  // namespace kerjit::trace
