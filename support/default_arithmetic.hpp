// Constants are folded, and the CPU's kernels run, by the host's arithmetic. The thread may be the user's,
// and set to round another way, to trap or, as -ffast-math does, to flush subnormal numbers.
#pragma once

#include <cfenv>
#include <cstdint>
#include <optional>

namespace kerjit::support {

/// While one exists, this thread and those that it starts compute as IEEE 754 does by default. It costs a few
/// instructions if they already do.
class default_arithmetic {
 public:
  default_arithmetic() {
    if (has_default_modes()) return;
    std::fegetenv(&callers_.emplace());
    std::fesetenv(FE_DFL_ENV);
  }
  default_arithmetic(const default_arithmetic&) = delete;
  default_arithmetic& operator=(const default_arithmetic&) = delete;
  ~default_arithmetic() { callers_ ? void(std::fesetenv(&*callers_)) : restore_flags(); }

 private:
#ifdef __x86_64__
  /// Every exception masked, rounding to nearest, no flushing, and the x87's full precision.
  [[nodiscard]] bool has_default_modes() const {
    constexpr std::uint32_t raised_flags = 0x3f;
    std::uint16_t x87_control = 0;
    asm volatile("fnstcw %0" : "=m"(x87_control));
    return (sse_status_ & ~raised_flags) == 0x1f80 && x87_control == 0x37f;
  }

  void restore_flags() const {
    if (__builtin_ia32_stmxcsr() != sse_status_) __builtin_ia32_ldmxcsr(sse_status_);
  }

  std::uint32_t sse_status_ = __builtin_ia32_stmxcsr();
#else
  static bool has_default_modes() { return false; }
  static void restore_flags() {}
#endif

  std::optional<std::fenv_t> callers_;
};

}  // namespace kerjit::support
