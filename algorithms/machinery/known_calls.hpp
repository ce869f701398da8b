// A call that has the types and the layout of an earlier one takes the same launch, with its own addresses
// and numbers. That costs at most half as much as planning it again.
#pragma once

#include <kerjit/dsl/functional.hpp>
#include <kerjit/runtime/queue.hpp>

#include <array>
#include <cstdint>

#include "algorithms/machinery/iteration_space.hpp"

namespace kerjit::algorithms {

/// All that decides what an algorithm launches.
struct algorithm_call {
  enum class kind : std::uint8_t { assign, reduce, scan };

  kind what;
  detail::list<const operand> to;
  const formula& from;
  const detail::combiner* op = nullptr;
  const along* axis = nullptr;
  const void* first = nullptr;  ///< A value of the operator's type.
};

/// `plan` does the work in full. It is skipped if an earlier call like this one was a single launch, on no
/// other memory than its operands'.
void run_or_repeat(queue& q, const algorithm_call& call, detail::callback plan);

}  // namespace kerjit::algorithms
