// The checks of integer arithmetic: signed overflow and division by zero.
#pragma once

#include <vector>

#include "jit/analysis/intervals.hpp"
#include "jit/checks/instrumenter.hpp"

namespace kerjit::jit::checks {

class arithmetic_checks {
 public:
  arithmetic_checks(instrumenter& out, bool small)
      : out_{out}, f_{*out.original}, bounds_{find_intervals(f_, small)} {}

  void before(ir::value v);

 private:
  [[nodiscard]] bool may_overflow(ir::value v) const;
  ir::value overflows(ir::opcode op, ir::value a, ir::value b);

  instrumenter& out_;
  const ir::function& f_;
  std::vector<interval> bounds_;
};

}  // namespace kerjit::jit::checks
