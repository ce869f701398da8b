#include "tests/arrays/arrays.hpp"

#include <cmath>

#include "algorithms/machinery/launcher.hpp"

namespace kerjit::test {

INSTANTIATE_TEST_SUITE_P(on_the_device, arrays, testing::Values(false));
INSTANTIATE_TEST_SUITE_P(as_on_a_gpu, arrays, testing::Values(true));

arrays::arrays() {
  if (GetParam()) algorithms::lay_out_as_on_a_gpu(q);
}

testing::AssertionResult agree(const numbers& got, const numbers& expected, double tolerance) {
  if (got.size() != expected.size())
    return testing::AssertionFailure() << got.size() << " values for " << expected.size();
  for (std::size_t n = 0; n < got.size(); ++n) {
    if (got[n] == expected[n] || std::abs(got[n] - expected[n]) <= tolerance ||
        (std::isnan(got[n]) && std::isnan(expected[n])))
      continue;
    return testing::AssertionFailure()
           << "number " << n << " of " << got.size() << " is " << got[n] << ", not " << expected[n];
  }
  return testing::AssertionSuccess();
}

}  // namespace kerjit::test
