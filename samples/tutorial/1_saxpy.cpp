// Lesson 1: a kernel, two buffers and a launch. y = a * x + y.
#include <kerjit/kerjit.hpp>

#include <cstdio>
#include <numeric>
#include <vector>

namespace kj = kerjit;

int main() {
  // The lambda runs once, here, on placeholders, and kerjit records what it does. Its first parameter says
  // which item of the launch this is. A span is an array on the device, and a var is a number.
  const kj::kernel saxpy{"saxpy",
                         [](kj::item<1> i, kj::span<float> y, kj::span<const float> x, kj::var<float> a) {
    y[i] = a * x[i] + y[i];  // a load, a load, a fused multiply-add and a store
  }};

  // A queue runs work in order, on the GPU if there is one. KERJIT_DEVICE=cpu chooses the CPU.
  kj::queue q;

  constexpr int n = 1'000'003;
  std::vector<float> ramp(n);
  std::iota(ramp.begin(), ramp.end(), 0.0f);
  kj::buffer x{q, ramp};
  kj::buffer<float> y{q, n};
  q.fill(y, 1.0f);

  // One item for each element: there is no block size to choose, and no bounds test to write. The first
  // launch compiles the kernel, and later runs of this program find it on disk.
  q.launch(saxpy, kj::range{n}, y, x, 2.0f);

  // Nothing so far has waited for the device. Reading does.
  const std::vector<float> result = q.read(y);
  std::printf("On %s, y is %.0f, %.0f, %.0f ... %.0f\n", q.get_device().name().c_str(), result[0], result[1],
              result[2], result.back());

  for (int i = 0; i < n; ++i) {
    if (result[i] != 2 * ramp[i] + 1) return 1;
  }
}
