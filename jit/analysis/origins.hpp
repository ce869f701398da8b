// Which memory each pointer points into.
#pragma once

#include <cstdint>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

enum class memory_space : std::uint8_t {
  none,  ///< Not a pointer, or null.
  global,
  local,    ///< This group's work-group memory.
  cluster,  ///< Work-group memory of any group in the cluster.
  item,     ///< Private memory.
  table,    ///< A constant table, or the argument block.
  unknown,  ///< Any of them, but private or work-group memory only if its root escapes.
};

struct origin {
  memory_space space = memory_space::none;
  /// The `argument`, `local_memory`, `dynamic_memory`, `private_memory` or `table` instruction that the
  /// pointer derives from; `no_value` if there may be several.
  ir::value root = ir::no_value;
  /// For global memory, the index of the span, ptr or mdspan parameter; else -1.
  std::int32_t parameter = -1;

  friend bool operator==(const origin&, const origin&) = default;
};

struct origins {
  explicit origins(const ir::function& f);

  /// Whether accesses through the two pointers can touch the same byte. `disjoint` is the launch's fact.
  [[nodiscard]] bool may_alias(ir::value a, ir::value b, bool disjoint) const;

  std::vector<origin> of;  ///< By value; a pointer `variable` has the origin of all that it is given.
  /// By root: whether a pointer to it is stored, converted, handed to PTX or merged with another root's.
  std::vector<bool> escapes;

 private:
  std::vector<bool> no_alias_;
};

}  // namespace kerjit::jit
