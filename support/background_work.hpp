// Work on the compiler's threads that nobody waits for, and that gives way to fork and exit.
#pragma once

#include <functional>

namespace kerjit::support {

/// Calls `work`, which must not throw, on one of the compiler's threads. Returns false if there is none for
/// it.
[[nodiscard]] bool start_in_background(std::function<void()> work);

/// True while a fork or the exit is waiting for all such work to return. It should ask often.
bool background_must_stop() noexcept;

}  // namespace kerjit::support
