// Constants are folded by the host's arithmetic, which the calling thread may have set to round another way
// or, as -ffast-math does, to flush subnormal numbers.
#pragma once

#include <cfenv>

namespace kerjit::support {

/// While one exists, this thread and those that it starts compute as IEEE 754 does by default.
class default_arithmetic {
 public:
  default_arithmetic() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  default_arithmetic(const default_arithmetic&) = delete;
  default_arithmetic& operator=(const default_arithmetic&) = delete;
  ~default_arithmetic() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

}  // namespace kerjit::support
