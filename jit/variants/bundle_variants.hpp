// Which variants a bundle holds, and which of them can stand in for one that it lacks.
#pragma once

#include <vector>

#include "jit/variants/request.hpp"

namespace kerjit::jit {

/// The variants to ship for a kernel that has been launched with these constants: the general one first,
/// then, for a GPU, those that typical launches choose.
std::vector<launch_facts> facts_to_bundle(const request& launched);

/// The facts that `wanted` implies, other than its own, fastest first.
std::vector<launch_facts> weaker_facts(const request& wanted);

}  // namespace kerjit::jit
