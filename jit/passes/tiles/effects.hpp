// What the statements of a tile kernel do to the memory that its threads share.
#pragma once

#include <vector>

#include "jit/analysis/origins.hpp"
#include "jit/passes/tiles/shapes.hpp"

namespace kerjit::jit::tiles {

class effects {
 public:
  /// `disjoint` is the launch's fact.
  effects(const ir::function& f, bool disjoint);

  /// Whether it reads or writes memory other than private arrays, or orders such accesses.
  [[nodiscard]] bool touches_memory(ir::value v) const;
  /// For two of those: whether their order can show.
  [[nodiscard]] bool conflict(ir::value a, ir::value b) const;
  /// For a load: whether the launch may write what it reads.
  [[nodiscard]] bool may_change(ir::value load) const;
  /// Whether running it twice could show, or give two results.
  [[nodiscard]] bool must_run_once(ir::value v) const;
  /// Whether programs may tell each other, or anyone else, something while they run.
  [[nodiscard]] bool synchronises() const { return synchronises_; }

  const origins pointers;

 private:
  [[nodiscard]] bool orders(ir::value v) const;
  [[nodiscard]] bool writes(ir::value v) const;

  const ir::function& f_;
  bool disjoint_;
  std::vector<std::uint32_t> uses_;
  std::vector<ir::value> writers_;
  bool synchronises_ = false;
};

}  // namespace kerjit::jit::tiles
