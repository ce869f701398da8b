// A value in all the lanes of a packet, held as compactly as its pattern allows.
#pragma once

#include <cstdint>
#include <vector>

#include "jit/cpu/lane_patterns.hpp"
#include "jit/cpu/llvm/operations/code.hpp"

namespace kerjit::jit::cpu {

struct packet_value {
  cpu::lane_pattern pattern;
  ir::type type = ir::type::none;
  std::uint32_t width = 0;
  /// One scalar if uniform; one vector if varying; else each run's lead, as an i64 or a pointer.
  std::vector<term> parts;

  [[nodiscard]] bool is_uniform() const { return pattern.is_uniform(width); }
  [[nodiscard]] bool has_runs() const { return !is_uniform() && !pattern.is_varying(); }

  /// The types that `parts` must have.
  [[nodiscard]] std::vector<LLVMTypeRef> part_types(const code& c) const;

  [[nodiscard]] term vector() const;
  /// The scalar if uniform, else the vector.
  [[nodiscard]] term compact() const { return is_uniform() ? parts[0] : vector(); }

  /// One lane of a value that is not varying: in the form of a lead, and in its own type.
  [[nodiscard]] term wide_at(std::uint32_t lane) const;
  [[nodiscard]] term scalar_at(std::uint32_t lane) const;

  /// The parts of this value in a pattern that says less.
  [[nodiscard]] std::vector<term> parts_for(const cpu::lane_pattern& weaker) const;
};

/// A scalar in the form of a lead.
term to_lead(term scalar, ir::type t);

}  // namespace kerjit::jit::cpu
