// BabelStream's five kernels on arrays far larger than the caches, against OpenMP.
#include <fmt/format.h>
#include <omp.h>

#include <kerjit/kerjit.hpp>

#include <cmath>
#include <numeric>
#include <stdexcept>

#include "bench/cpu/openmp_stream.hpp"
#include "bench/support/report.hpp"

namespace kerjit::bench {
namespace {

constexpr std::int64_t elements = std::int64_t{1} << 26;
constexpr double scalar = 0.4;
constexpr int dot_group = 32;
constexpr std::int64_t dot_chunk = 1 << 16;

// NOLINTBEGIN(performance-unnecessary-value-param): kernels take their parameters by value.
using output = span<double>;
using input = span<const double>;

class comparison {
 public:
  explicit comparison(report& results) : results_{results} {
    queue_.fill(a_, 0.1);
    queue_.fill(b_, 0.2);
    queue_.fill(c_, 0.0);
  }

  void run() {
    const range all{elements};
    const kernel copy{"copy", [](item<1> i, output c, input a) { c[i] = a[i]; }};
    const kernel mul{"mul", [](item<1> i, output b, input c) { b[i] = scalar * c[i]; }};
    const kernel add{"add", [](item<1> i, output c, input a, input b) { c[i] = a[i] + b[i]; }};
    const kernel triad{"triad", [](item<1> i, output a, input b, input c) { a[i] = b[i] + scalar * c[i]; }};
    const kernel dot{"dot", [](nd_item<1> it, output sums, input a, input b) {
                       const auto first = it.get_group(0) * dot_chunk;
                       var<double> sum = 0.0;
                       for (const auto i : loop(first + it.get_local_id(0), first + dot_chunk, dot_group))
                         sum += a[i] * b[i];
                       sum = reduce_over_group(it.get_group(), sum, plus{});
                       $if (it.get_group().leader()) sums[it.get_group(0)] = sum;
                     }};
    compare("copy", 2, [&] { queue_.launch(copy, all, c_, a_); }, [&] { peer_.copy(); });
    compare("mul", 2, [&] { queue_.launch(mul, all, b_, c_); }, [&] { peer_.mul(scalar); });
    compare("add", 3, [&] { queue_.launch(add, all, c_, a_, b_); }, [&] { peer_.add(); });
    compare("triad", 3, [&] { queue_.launch(triad, all, a_, b_, c_); }, [&] { peer_.triad(scalar); });

    const buffer<double> sums{queue_, elements / dot_chunk};
    double ours = 0;
    double theirs = 0;
    const auto our_dot = [&] {
      queue_.launch(dot, nd_range{sums.size() * dot_group, dot_group}, sums, a_, b_);
      const std::vector<double> partial = queue_.read(sums);
      ours = std::accumulate(partial.begin(), partial.end(), 0.0);
    };
    compare("dot", 2, our_dot, [&] { theirs = peer_.dot(); });
    if (std::abs(ours - theirs) > 1e-7 * theirs)
      throw std::runtime_error{fmt::format("kerjit got {} and OpenMP {}", ours, theirs)};
  }

 private:
  void compare(const std::string& name, int arrays, const std::function<void()>& ours,
               const std::function<void()>& theirs) {
    if (!results_.wants(name)) return;
    const trial our_trial = timed([&] {
      ours();
      queue_.wait();
    });
    const std::vector<double> times =
        median_seconds({after_a_rest(our_trial), after_a_rest(timed(theirs))}, 7);
    results_.add(
        {name, "OpenMP", times[0], times[1], 0.95, static_cast<double>(arrays * elements * sizeof(double))});
  }

  report& results_;
  queue queue_{results_.open("cpu")};
  buffer<double> a_{queue_, elements}, b_{queue_, elements}, c_{queue_, elements};
  openmp_stream peer_{elements};
};

// NOLINTEND(performance-unnecessary-value-param)

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run(fmt::format("BabelStream, {} threads", omp_get_max_threads()), argc, argv,
                            [](auto& results) { kerjit::bench::comparison{results}.run(); });
}
