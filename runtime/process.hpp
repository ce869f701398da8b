// The two moments after which devices must be left alone: a fork, and the start of exit.
#pragma once

namespace kerjit::runtime {

/// Differs between a process and every child that it forks from now on.
unsigned process_generation() noexcept;

/// Makes `is_exiting` turn true before the destructors of any library that has been loaded so far.
void watch_for_exit();
bool is_exiting() noexcept;

}  // namespace kerjit::runtime
