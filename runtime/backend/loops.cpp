#include "runtime/backend/loops.hpp"

#include <algorithm>
#include <atomic>

namespace kerjit::backend {
namespace {

template <class GoesOn>
void run_on(stream& on, std::span<const command> commands, const GoesOn& goes_on) {
  follow_loops(commands, [&](const auto& each) { on.run(each); }, goes_on);
}

}  // namespace

void run_all(stream& on, std::span<const command> commands) {
  while (!commands.empty()) {
    const std::span next = next_whole(commands);
    next.size() > 1 ? on.run_loop(next) : run_on(on, next, [](const loop_end& /*none*/) { return false; });
    commands = commands.subspan(next.size());
  }
}

bool has_failed(const loop_end& end) {
  return end.has_failed != nullptr &&
         std::atomic_ref{*const_cast<std::uint32_t*>(end.has_failed)}.load() != 0;
}

void stream::run_loop(std::span<const command> loop) {
  run_on(*this, loop, [&](const loop_end& end) {
    unsigned char flag = 0;
    run(copy_command{&flag, end.flag, sizeof flag, true});
    return flag != 0 && !has_failed(end);
  });
}

}  // namespace kerjit::backend
