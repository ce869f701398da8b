// Runs commands that may hold loops.
#pragma once

#include <span>
#include <type_traits>
#include <variant>

#include "runtime/backend/backend.hpp"

namespace kerjit::backend {

/// Calls `run` with each launch, copy and fill, as often as `goes_on(const loop_end&)` makes it come round.
template <class Run, class GoesOn>
void follow_loops(std::span<const command> commands, const Run& run, const GoesOn& goes_on) {
  for (std::size_t n = 0; n < commands.size(); ++n) {
    const auto visit = [&]<class Command>(const Command& each) {
      if constexpr (std::is_same_v<Command, loop_end>) {
        if (goes_on(each)) n -= each.length;
      } else if constexpr (!std::is_same_v<Command, loop_start>) {
        run(each);
      }
    };
    std::visit(visit, commands[n]);
  }
}

/// The first command, with the rest of its loop if it starts one.
inline std::span<const command> next_whole(std::span<const command> commands) {
  const auto* loop = std::get_if<loop_start>(&commands.front());
  return commands.first(loop != nullptr ? loop->length + 1 : 1);
}

/// Gives the stream each command, and each outermost loop as a whole.
void run_all(stream& on, std::span<const command> commands);

/// Whether the host sees a failure that ends the loop.
bool has_failed(const loop_end& end);

}  // namespace kerjit::backend
