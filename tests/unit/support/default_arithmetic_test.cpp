#include "support/default_arithmetic.hpp"

#include <gtest/gtest.h>

#include <cfenv>

namespace kerjit::support::KJ_THIS_FILE {
namespace {

float quotient(float a, float b) {
  const volatile float unknown = a;
  return unknown / b;
}

TEST(default_arithmetic, rounds_to_nearest_and_leaves_the_callers_modes_and_flags) {
  const float nearest = quotient(1, 3);
  for (const int rounding : {FE_DOWNWARD, FE_TONEAREST}) {
    std::fesetround(rounding);
    std::feclearexcept(FE_ALL_EXCEPT);
    {
      const default_arithmetic guard;
      EXPECT_EQ(quotient(1, 3), nearest);
      EXPECT_GT(quotient(1, 0), 0);
    }
    EXPECT_EQ(std::fetestexcept(FE_DIVBYZERO), 0);
    EXPECT_EQ(quotient(1, 3) == nearest, rounding == FE_TONEAREST);
  }
}

}  // namespace
}  // namespace kerjit::support::KJ_THIS_FILE
