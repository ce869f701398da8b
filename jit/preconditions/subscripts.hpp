// The subscripts that every item of a kernel is sure to use, in a form that a launch can judge.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

/// An index is listed if it is arithmetic on ids and arguments in which no id appears twice. Its least and
/// greatest values over a launch are then exactly those that interval arithmetic gives.
///
/// Values lie in numbered slots. Slot 0 is zero, the next three are the global ids by axis, with their
/// offsets, and each step fills one more.
struct sure_subscripts {
  static constexpr std::size_t given_slots = 4;
  static constexpr std::size_t max_slots = 64;

  /// An instruction, over slots. The second operand of any but a sum or a difference is the same in all
  /// items.
  struct step {
    ir::opcode op;
    ir::type type;
    std::uint8_t a = 0;
    std::uint8_t b = 0;
    std::int64_t immediate = 0;
    std::int64_t least = 0;  ///< Outside these two, a value wraps, or is too large to follow.
    std::int64_t most = 0;
  };

  struct use {
    std::int64_t addend;
    ir::value access;
  };

  /// The accesses whose indices differ only by constants, and have one bound.
  struct subscript {
    std::uint8_t index = 0;
    std::uint8_t bound = 0;
    std::uint32_t bound_argument = 0;  ///< Unless it is 0, the bound is the i64 at this byte of the block.
    use lowest;
    use highest;
  };

  std::vector<step> steps;
  std::vector<subscript> subscripts;
};

/// Takes canonical IR. It leaves out what a branch, a return or an assertion may skip, and whatever would
/// take a launch more than a few dozen steps.
sure_subscripts find_sure_subscripts(const ir::function& f);

}  // namespace kerjit::jit
