// The values of a range kernel that are a sum of multiples of its ids, worked out for one launch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit::fusion {

using extents = std::array<std::int64_t, 3>;

/// An integer, an address or a truth value, as a function of the item.
struct affine {
  std::int64_t first = 0;  ///< In the first item.
  extents steps{};         ///< From one item to the next, by axis; 0 along an axis that has one item.

  /// The least and the greatest in a range of this size, unless they overflow.
  [[nodiscard]] std::optional<std::array<std::int64_t, 2>> extremes(const extents& items) const;

  friend bool operator==(const affine&, const affine&) = default;
};

/// For each value, whether it is made of only ids, integer arguments and constants, by operations that an
/// `affine_tape` follows.
std::vector<bool> find_affine_candidates(const ir::function& f);

/// The instructions that lead to some of a kernel's values.
class affine_tape {
 public:
  affine_tape() = default;
  affine_tape(const ir::function& f, std::span<const ir::value> wanted);

  /// Appends a result for each of the wanted values. It is empty if that is not affine in this launch, as
  /// when it wraps in some item.
  void evaluate(std::span<const std::byte> arguments, std::vector<std::optional<affine>>& results) const;

  /// Where the arguments that it reads lie in the block.
  [[nodiscard]] std::span<const std::uint32_t> argument_offsets() const { return argument_offsets_; }

 private:
  struct step {
    ir::opcode op;
    ir::type type;
    std::array<std::uint32_t, 3> operands;
    std::int64_t immediate;
  };
  static constexpr std::uint32_t no_step = UINT32_MAX;

  std::vector<step> steps_;
  std::vector<std::uint32_t> results_;
  std::vector<std::uint32_t> argument_offsets_;
};

}  // namespace kerjit::jit::fusion
