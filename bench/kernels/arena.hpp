// Runs a kerjit kernel and its hand-written peer on one stream, compares what they write, and times both.
#pragma once

#include <kerjit/kerjit.hpp>

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>

#include "bench/support/report.hpp"

namespace kerjit::bench {

/// The same memory as another type.
template <class Number, class T>
view<Number> numbers_of(const view<T>& memory) {
  return {reinterpret_cast<Number*>(memory.data()), memory.size_bytes() / sizeof(Number)};
}

struct contest {
  std::string name;
  double target;
  double bytes;
  std::function<void()> ours;
  std::function<void()> theirs;
  std::string peer = "CUDA";
};

class arena {
 public:
  explicit arena(report& results);

  /// Floats are in [0, 1).
  template <class T>
  buffer<T> random(std::int64_t count) {
    static const kernel fill{"random", [](item<1> i, span<T> out, var<int> seed) {
                               random_stream stream{seed, i};
                               if constexpr (floating<T>) {
                                 out[i] = stream.uniform();
                               } else {
                                 out[i] = stream.bits();
                               }
                             }};
    const buffer<T> made{q, count};
    q.launch(fill, range{count}, made, ++seed_);
    return made;
  }

  /// Throws unless both sides leave the same `output`, within the relative tolerance. Then times them.
  template <class T>
  void compare(const contest& pair, const view<T>& output, double tolerance = 0) {
    if (!table.wants(pair.name)) return;
    static const kernel count_different{
        "different", [](item<1> i, span<int> count, span<const T> a, span<const T> b, var<double> allowed) {
          $if (!(abs(cast<double>(a[i]) - b[i]) <= allowed * (1 + abs(cast<double>(b[i])))))
            ++atomic_ref{count[0]};
        }};
    const buffer<T> expected{q, output.size()};
    const buffer<int> different{q, std::vector{0}};
    q.fill(output, T{7});
    pair.theirs();
    q.copy(output, expected);
    q.fill(output, T{7});
    pair.ours();
    q.launch(count_different, range{output.size()}, different, output, expected, tolerance);
    if (q.read(different)[0] != 0) throw std::runtime_error{pair.name + " differs from its peer"};
    time(pair);
  }

  void time(const contest& pair);

  queue q;
  report& table;
  /// Of 256 items: as many as the device holds at once.
  int resident_groups;

 private:
  int seed_ = 0;
};

void streaming_kernels(arena& gpu);
void tiled_kernels(arena& gpu);
void inference_kernels(arena& gpu);
void simulation_kernels(arena& gpu);

}  // namespace kerjit::bench
