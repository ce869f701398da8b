// Lesson 2: branches and loops. How many steps of "halve it, or triple it and add one" take a number to 1?
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <vector>

namespace kj = kerjit;

// Any function over vars can be called in a kernel. What depends on a var must happen on the device, so it is
// spelled $while and $if. A plain `while (x != 1)` would not compile.
kj::var<int> steps_on_device(kj::var<std::int64_t> x) {
  kj::var<int> steps = 0;
  $while (x != 1) {
    $if (x % 2 == 0) {
      x /= 2;
    } else {
      x = 3 * x + 1;
    }
    ++steps;
  }
  return steps;
}

// It means what the same C++ means.
int steps_on_host(std::int64_t x) {
  int steps = 0;
  for (; x != 1; ++steps) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
  return steps;
}

int main() {
  constexpr int n = 100'000;
  constexpr int limit = 300;

  // A plain `if` or `for` runs while the kernel is traced, so it chooses or repeats code.
  const auto make_kernel = [](bool is_capped) {
    return kj::kernel{"collatz", [=](kj::item<1> i, kj::span<int> steps) {
      steps[i] = steps_on_device(i.get_id(0) + 1);
      if (is_capped) steps[i] = kj::min(steps[i], limit);
    }};
  };

  kj::queue q;
  kj::buffer<int> steps{q, n};
  q.launch(make_kernel(false), kj::range{n}, steps);
  const std::vector<int> exact = q.read(steps);
  q.launch(make_kernel(true), kj::range{n}, steps);
  const std::vector<int> capped = q.read(steps);

  const auto longest = std::max_element(exact.begin(), exact.end());
  std::printf("Up to %d, the longest way to 1 starts at %td and has %d steps\n", n,
              longest - exact.begin() + 1, *longest);

  for (int i = 0; i < n; ++i) {
    if (exact[i] != steps_on_host(i + 1) || capped[i] != std::min(exact[i], limit)) return 1;
  }
}
