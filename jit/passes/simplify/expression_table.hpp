// Finds the expressions that the folder has seen before.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit::passes {

/// An instruction whose operands are already in the output.
struct expression {
  ir::opcode op;
  ir::type type;
  std::array<ir::value, 3> operands{ir::no_value, ir::no_value, ir::no_value};
  std::uint64_t immediate = 0;

  friend bool operator==(const expression&, const expression&) = default;
};

/// Most expressions are the first to use their newest operand, and are found through it. That keeps a large
/// kernel's look-ups in the processor's cache, which hashing them all would not.
class expression_table {
 public:
  /// A number for each distinct expression, counting from 0 as they come.
  std::uint32_t number_of(const expression& e);

 private:
  static constexpr std::uint32_t nothing = ~0U;

  struct hashed {
    std::uint32_t hash = 0;
    std::uint32_t number = nothing;
  };

  std::uint32_t& hashed_number_of(const expression& e);
  template <class Matches>
  hashed& probe(std::uint32_t hash, Matches matches);

  std::vector<expression> known_;
  std::vector<std::uint32_t> first_user_;                 ///< By value.
  std::vector<hashed> others_ = std::vector<hashed>(64);  ///< A power of two, and at most half full.
  std::size_t other_count_ = 0;
};

}  // namespace kerjit::jit::passes
