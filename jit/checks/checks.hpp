// The checked mode, as passes over the IR.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "dsl/ir/function.hpp"

namespace kerjit::jit::checks {

/// The bits of `compile_options::checks`.
enum kind : std::uint32_t {
  bounds = 1,
  alignment = 2,
  arithmetic = 4,
  groups = 8,
  races = 16,
  unwritten = 32,
  promises = 64,
};

inline constexpr std::uint32_t all = 127;
/// Those that `insert_checks` makes for a GPU, whose failure would otherwise cost it its context.
inline constexpr std::uint32_t on_gpu = bounds | alignment;

/// By bit.
inline constexpr auto kind_names = std::to_array<std::string_view>(
    {"bounds", "alignment", "arithmetic", "groups", "races", "unwritten", "promises"});

std::string describe(std::uint32_t kinds);

/// Takes canonical IR. Puts a `fault` before whatever would break a rule that one item can judge, and a
/// `notify` wherever the CPU's checker must compare items. The new faults do not count as returns, so that
/// collectives keep their order of operations. `small` is the launch's fact.
ir::function insert_checks(const ir::function& f, std::uint32_t kinds, bool small);

/// The `groups` check for a GPU. Puts a `fault` before each collective that items may miss, taken if some
/// have. Leaves a kernel with a root barrier as it is, since no item of that may end early.
ir::function insert_roll_calls(const ir::function& f);

/// In place of `lower_faults` on the CPU: each fault is one call, which compiles far more quickly.
ir::function notify_faults(const ir::function& f);

}  // namespace kerjit::jit::checks
