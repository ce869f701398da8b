// Threads for compilers, which need more stack than a caller may have.
#pragma once

#include <cstddef>
#include <functional>

namespace kerjit::support {

/// The cores that this process may use.
std::size_t usable_cores();

/// Calls `work(n)` for each n below `count`, on up to one other thread per core, and waits. Signals are
/// blocked there. It works in a forked child too. Rethrows the first exception.
void run_on_compiler_threads(std::size_t count, const std::function<void(std::size_t)>& work);

/// Has one of those threads call `work`, and does not wait. Returns false if there is none for it. For
/// support/background_work.hpp, which makes that safe across a fork.
[[nodiscard]] bool post_to_compiler_thread(std::function<void()> work);

}  // namespace kerjit::support
