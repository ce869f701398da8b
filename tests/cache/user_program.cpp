// A program that uses kerjit, for tests that need whole processes.
// usage: user_program ADDEND KERNELS. Kernel k stores i + ADDEND + k, twice; the exit code says if all did.
#include <kerjit/kerjit.hpp>

#include <cstdio>
#include <string>
#include <vector>

namespace kj = kerjit;

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int addend = std::stoi(argv[1]);
  kj::queue q;
  kj::buffer<int> out{q, 4};
  for (int k = 0; k < std::stoi(argv[2]); ++k) {
    const int sum = addend + k;
    const auto helper = [sum](const kj::var<int>& x) { return kj::var<int>{x + sum}; };
    const kj::kernel add{"add",
                         [&](kj::item<1> i, kj::span<int> y) { y[i] = helper(kj::cast<int>(i.get_id(0))); }};
    for (int launch = 0; launch < 2; ++launch) {
      q.fill(out, -1);
      q.launch(add, kj::range{4}, out);
      if (q.read(out) != std::vector{sum, sum + 1, sum + 2, sum + 3}) return 1;
    }
  }
  const auto stats = kj::jit_stats();
  std::printf("compiled %d, disk hits %d\n", static_cast<int>(stats.compiled),
              static_cast<int>(stats.disk_hits));
}
