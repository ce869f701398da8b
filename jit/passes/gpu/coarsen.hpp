// Gives each thread of a range kernel several items. `coarsen` and `walk` are made of it.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "dsl/ir/function.hpp"
#include "jit/variants/variant.hpp"

namespace kerjit::jit::passes {

struct thread_items {
  coarsening layout;
  std::array<std::uint32_t, 3> count{1, 1, 1};  ///< By axis: powers of two.
  std::span<const std::uint32_t> streams{};     ///< For `packed`.
};

/// How much of the code that runs a thread's items is wanted.
enum class item_order : std::uint8_t {
  one_by_one,
  together,       ///< And one by one in the threads that cannot, such as those at the end of the range.
  only_together,  ///< For measuring: the result is wrong in those threads.
};

ir::function share_thread(const ir::function& f, const thread_items& items, item_order order);

}  // namespace kerjit::jit::passes
