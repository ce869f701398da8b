// Shorthands for tests that run a kernel and look at what it wrote.
#pragma once

#include <kerjit/kerjit.hpp>

#include <cstddef>
#include <numeric>
#include <vector>

#include "tests/support/testing.hpp"

namespace kj = kerjit;

namespace kerjit::test {

template <class T>
buffer<T> upload(const std::vector<T>& values) {
  return buffer<T>{shared_queue(), values};
}

template <class T>
buffer<T> zeros(std::size_t count) {
  return upload(std::vector<T>(count));
}

/// Launches `body(index, out, arguments...)` and returns `out`, which starts as `count` zeros.
template <class T, class Shape, class Body, class... Arguments>
std::vector<T> output_of(std::size_t count, const Shape& shape, const Body& body,
                         const Arguments&... arguments) {
  const buffer<T> out = zeros<T>(count);
  shared_queue().launch(kernel{testing::UnitTest::GetInstance()->current_test_info()->name(), body}, shape,
                        out, arguments...);
  return shared_queue().read(out);
}

/// Runs `body(out)` as one item.
template <class T, class Body>
std::vector<T> run_once(std::size_t count, const Body& body) {
  return output_of<T>(count, range{1}, [&](item<1> /*i*/, span<T> out) { body(out); });
}

template <class T = int>
std::vector<T> counting(std::size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// `{f(0), f(1), ...}`
template <class F>
auto tabulate(int count, F f) {
  std::vector<decltype(f(0))> values;
  values.reserve(count);
  for (int n = 0; n < count; ++n) values.push_back(f(n));
  return values;
}

}  // namespace kerjit::test
