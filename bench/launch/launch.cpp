// The host's cost of a launch, and chains of short kernels, beside hand-written CUDA. Times are per kernel,
// from the first call until the device has finished, except for the host's cost.
#include <kerjit/kerjit.hpp>

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "bench/launch/peer.hpp"
#include "bench/support/report.hpp"

namespace kerjit::bench {
namespace {

constexpr int side = 1024;

/// The same work for kerjit and for the peer.
struct chain {
  std::string name;
  int kernels;
  std::function<void()> ours;
  std::function<void(overlap)> theirs;
  view<float> state;  ///< All that they write.
};

class suite {
 public:
  explicit suite(report& results) : report_{results} {}

  void run() {
    host_cost();
    for (const int count : {4096, 16384, 65536}) dependent(count, 1000, {0, 3, 1.2});
    for (const int count : {4096, 65536}) changing(count);
    for (const int count : {4096, 65536}) independent(count);
    products();
    dependent(1 << 18, 1000, {0, 0, 0});
    dependent(1 << 20, 200, {0.99, 0.99, 0.99});
    dependent(1 << 23, 50, {0.99, 0.99, 0.99});
  }

 private:
  buffer<float> random_values(std::size_t count, float bound) {
    std::uniform_real_distribution<float> uniform{-bound, bound};
    std::vector<float> values(count);
    for (float& value : values) value = uniform(random_);
    return {q_, values};
  }

  /// A chain in which launch n takes its destination, its source and its scale from `arguments(n)`.
  template <class Arguments>
  chain steps(std::string name, int kernels, int count, const view<float>& state, Arguments arguments) {
    const auto ours = [=, this] {
      for (int n = 0; n < kernels; ++n) {
        const auto [to, from, scale] = arguments(n);
        q_.launch(step_, range{count}, state.subspan(to, count), state.subspan(from, count), scale);
      }
    };
    const auto theirs = [=, this](overlap how) {
      for (int n = 0; n < kernels; ++n) {
        const auto [to, from, scale] = arguments(n);
        peer_.step(state.data() + to, state.data() + from, count, scale, how);
      }
    };
    return {std::move(name), kernels, ours, theirs, state};
  }

  chain ping_pong(std::string name, int kernels, int count) {
    return steps(std::move(name), kernels, count, random_values(2 * count, 1),
                 [=](int n) { return std::tuple{n % 2 * count, (n + 1) % 2 * count, 0.999F}; });
  }

  void host_cost() {
    if (!report_.wants("host cost")) return;
    constexpr int kernels = 200;  // Too few to fill the driver's queue.
    constexpr int count = 4096;
    const std::array both{random_values(count, 1), random_values(count, 1)};
    const auto ours = [&] {
      for (int n = 0; n < kernels; ++n) q_.launch(step_, range{count}, both[n % 2], both[1 - n % 2], 0.5F);
    };
    const auto theirs = [&] {
      for (int n = 0; n < kernels; ++n)
        peer_.step(both[n % 2].data(), both[1 - n % 2].data(), count, 0.5F, overlap::none);
    };
    q_.wait();
    const auto host_only = [&](const std::function<void()>& launches) -> trial {
      return [&, launches] {
        const double seconds = timed(launches)();
        q_.wait();
        peer_.wait();
        return seconds / kernels;
      };
    };
    const std::vector<double> seconds = median_seconds({host_only(ours), host_only(theirs)}, 101);
    report_.add({"host cost of a warm launch", "raw cuLaunchKernelEx", seconds[0], seconds[1], 1 / 1.07});
  }

  void dependent(int count, int kernels, std::array<double, 3> targets) {
    const std::string name = fmt::format("{} dependent of {}", kernels, count);
    if (report_.wants(name)) compare(ping_pong(name, kernels, count), targets);
  }

  void independent(int count) {
    const std::string name = fmt::format("1000 independent of {}", count);
    if (!report_.wants(name)) return;
    compare(steps(name, 1000, count, random_values(1001UL * count, 1),
                  [=](int n) { return std::tuple{(n + 1) * count, 0, 0.001F * static_cast<float>(n)}; }),
            {0, 5, 2});
  }

  void changing(int count) {
    const std::string name = fmt::format("1000 dependent of {}, new arguments", count);
    if (!report_.wants(name)) return;
    int round = 0;
    const chain work = steps(name, 1000, count, random_values(6UL * count, 1), [&](int n) {
      const int pair = round % 3 * 2;
      return std::tuple{(pair + n % 2) * count, (pair + (n + 1) % 2) * count,
                        0.5F + 0.001F * static_cast<float>(round)};
    });
    const std::vector<double> seconds = median_seconds({finished([&] {
                                                          ++round;
                                                          q_.batch(work.ours);
                                                        }),
                                                        finished([&] { work.theirs(overlap::none); })});
    report_.add(
        {name + ": batch", "plain launches", seconds[0] / work.kernels, seconds[1] / work.kernels, 2});
  }

  void products() {
    const std::string name = "256 matrix-vector products";
    if (!report_.wants(name)) return;
    using float4 = vec<float, 4>;
    const kernel multiply{"multiply", properties{work_group_size<256>},
                          [](nd_item<1> it, span<float> y, span<const float> matrix, span<const float> x,
                             constant<int> length) {
                            const auto row = it.get_global_id(0) / 32;
                            const auto lane = it.get_local_id(0) % 32;
                            var<float> sum = 0.0F;
                            for (const auto n : loop(0, length / 128)) {
                              const var<float4> w =
                                  reinterpret<float4>(matrix)[row * (length / 4) + n * 32 + lane];
                              const var<float4> v = reinterpret<float4>(x)[n * 32 + lane];
                              sum += w[0] * v[0] + w[1] * v[1] + w[2] * v[2] + w[3] * v[3];
                            }
                            sum = reduce_over_group(it.get_sub_group(), sum, plus{});
                            $if (lane == 0) y[row] = sum;
                          }};
    // Distinct weights, scaled so that the vector keeps its size.
    const buffer<float> matrices = random_values(256UL * side * side, std::sqrt(3.0F / side));
    const buffer<float> vectors = random_values(2 * side, 1);
    const auto each_product = [&](auto run) {
      return [&, run] {
        for (std::size_t n = 0; n < 256; ++n) {
          run(vectors.subspan(n % 2 * side, side), matrices.subspan(n * side * side, side * side),
              vectors.subspan((n + 1) % 2 * side, side));
        }
      };
    };
    compare({name, 256, each_product([&](const auto& y, const auto& matrix, const auto& x) {
               q_.launch(multiply, nd_range{32 * side, 256}, y, matrix, x, side);
             }),
             [&](overlap how) {
               each_product([&](const auto& y, const auto& matrix, const auto& x) {
                 peer_.multiply(y.data(), matrix.data(), x.data(), how);
               })();
             },
             vectors},
            {0, 2, 1.4});
  }

  /// Only the side that worked has anything to wait for.
  trial finished(const std::function<void()>& work) {
    return timed([this, work] {
      work();
      q_.wait();
      peer_.wait();
    });
  }

  void check_agreement(const chain& work, const std::vector<trial>& trials) {
    const std::vector<float> start = q_.read(work.state);
    std::vector<float> first;
    for (const trial& run : trials) {
      q_.copy(start, work.state);
      q_.wait();
      run();
      const std::vector<float> result = q_.read(work.state);
      if (first.empty()) first = result;
      double difference = 0;
      double size = 0;
      for (std::size_t n = 0; n < result.size(); ++n) {
        difference += std::abs(double{result[n]} - first[n]);
        size += std::abs(first[n]);
      }
      if (!(difference < 1e-3 * size)) throw std::runtime_error{work.name + ": the results differ"};
    }
  }

  /// `targets` are the speed-ups to reach directly, in a batch and as a graph; 0 for none.
  void compare(const chain& work, std::array<double, 3> targets) {
    const graph recorded = q_.record(work.ours);
    std::vector<trial> trials{finished(work.ours), finished([&] { q_.batch(work.ours); }),
                              finished([&] { q_.launch(recorded); })};
    for (const overlap how : overlaps) {
      const auto theirs = [&work, how] { work.theirs(how); };
      trials.insert(trials.end(), {finished(theirs), finished(peer_.capture(theirs))});
    }
    check_agreement(work, trials);
    std::vector<double> seconds = median_seconds(trials);
    for (double& each : seconds) each /= work.kernels;
    report_.add({work.name + ": direct", "plain launches", seconds[0], seconds[3], targets[0]});
    report_.add({work.name + ": batch", "plain launches", seconds[1], seconds[3], targets[1]});
    report_.add({work.name + ": graph", "plain graph", seconds[2], seconds[4], targets[2]});
    add_best_of_cuda(report_, work.name, seconds);
  }

  report& report_;
  queue q_{report_.open("cuda")};
  cuda_peer peer_;
  std::mt19937 random_{1};
  kernel<void(item<1>, span<float>, span<const float>, var<float>)> step_{
      "step", [](item<1> i, span<float> to, span<const float> from, var<float> scale) {
        to[i] = from[i] * scale + 1.0F;
      }};
};

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("Launches and chains", argc, argv,
                            [](auto& results) { kerjit::bench::suite{results}.run(); });
}
