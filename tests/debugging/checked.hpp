// A queue in the checked mode, and bugs that know their own line.
#pragma once

#include <kerjit/kerjit.hpp>

#include <string>
#include <string_view>

#include "tests/support/testing.hpp"

namespace kerjit::support {
struct settings;
}

namespace kerjit::test {

/// The device that KERJIT_DEVICE names, in a context of its own that lasts as long as the process.
device open_device(const support::settings& configuration);

class checked : public testing::Test {
 protected:
  checked();

  /// Whether the next wait throws a fault that holds the planted line and then `problem`, and the others.
  testing::AssertionResult reports(std::string_view problem, std::string_view second = "",
                                   std::string_view third = "");
  /// Whether that is a race between the planted line and its rival, whichever ran first.
  testing::AssertionResult reports_race(std::string_view place, std::string_view also = "");
  testing::AssertionResult reports_nothing();

  buffer<int> zeros(std::size_t count);

  queue q;
  std::string planted;
  std::string rival;
};

/// For the checks that only the CPU makes.
class checked_cpu : public checked {
 protected:
  void SetUp() override;
};

}  // namespace kerjit::test

/// Each takes a statement on one line.
#define KJ_NOTE_LINE(line) line = std::string{__FILE__} + ':' + std::to_string(__LINE__)
#define BUG(...)           \
  {                        \
    KJ_NOTE_LINE(planted); \
    __VA_ARGS__;           \
  }
#define RIVAL(...)       \
  {                      \
    KJ_NOTE_LINE(rival); \
    __VA_ARGS__;         \
  }
