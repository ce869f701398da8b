// A program that uses kerjit, for tests of the cache that need whole processes. It ends by printing its
// counts.
//
//   user_program ADDEND KERNELS   Kernel k stores i + ADDEND + k, twice; the exit code says if all did
//   user_program unreliable SEED  The same for 0 and 8, while file calls fail now and then
//   user_program full ERRNO       The same for 1 and 1, on a disk that fills part-way
//   user_program call ADDEND      Prints what a device function makes of 10
//   user_program double           Prints 2 * i for four items
#include <kerjit/kerjit.hpp>

#include <cstdio>
#include <string>
#include <vector>

#include "tests/cache/file_faults.hpp"

namespace kj = kerjit;

namespace {

bool add_rightly(kj::queue& q, int addend, int kernels) {
  const kj::buffer<int> out{q, 4};
  for (int sum = addend; sum < addend + kernels; ++sum) {
    const kj::kernel add{"add", [sum](kj::item<1> i, kj::span<int> y) { y[i] = kj::cast<int>(i) + sum; }};
    for (int launch = 0; launch < 2; ++launch) {
      q.fill(out, -1);
      q.launch(add, kj::range{4}, out);
      if (q.read(out) != std::vector{sum, sum + 1, sum + 2, sum + 3}) return false;
    }
  }
  return true;
}

void print_call(kj::queue& q, int addend) {
  const kj::function helper{[addend](const kj::var<int>& x) { return x + addend; }};
  const kj::buffer<int> x{q, {10}};
  q.launch(kj::kernel{"call", [&](kj::item<1> i, kj::span<int> y) { y[i] = helper(y[i]); }}, kj::range{1}, x);
  std::printf("%d\n", q.read(x)[0]);
}

void print_doubles(kj::queue& q) {
  const kj::buffer<int> out{q, 4};
  q.launch(kj::kernel{"double", [](kj::item<1> i, kj::span<int> y) { y[i] = 2 * kj::cast<int>(i); }},
           kj::range{4}, out);
  const std::vector<int> y = q.read(out);
  std::printf("%d %d %d %d\n", y[0], y[1], y[2], y[3]);
}

bool run(const std::string& first, int second) {
  kj::queue q;
  if (first == "call") {
    print_call(q, second);
  } else if (first == "double") {
    print_doubles(q);
  } else if (first == "unreliable") {
    kj::cache_test::fail_file_calls(5, 37 * second, "/cache");
    return add_rightly(q, 0, 8);
  } else if (first == "full") {
    kj::cache_test::fill_disk_after(500, second);
    return add_rightly(q, 1, 1);
  } else {
    return add_rightly(q, std::stoi(first), second);
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2 || !run(argv[1], argc > 2 ? std::stoi(argv[2]) : 0)) return 1;
  const auto stats = kj::jit_stats();
  std::printf("compiled %d, disk hits %d\n", static_cast<int>(stats.compiled),
              static_cast<int>(stats.disk_hits));
}
