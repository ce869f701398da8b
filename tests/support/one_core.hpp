// For tests of what the library does on a machine with a single core.
#pragma once

#include <sched.h>

#include <gtest/gtest.h>

#include <concepts>
#include <thread>

namespace kerjit::test {

/// Runs `action` on a new thread that may use only one core, and waits for it.
void on_one_core(const std::invocable auto& action) {
  std::thread{[&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    action();
  }}.join();
}

}  // namespace kerjit::test
