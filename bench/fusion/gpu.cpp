// Fusion, branches and loops on the GPU, beside hand-written CUDA graphs and PyTorch.
#include <fmt/core.h>

#include <chrono>
#include <thread>

#include "bench/fusion/peer.hpp"
#include "bench/fusion/workloads.hpp"
#include "bench/support/python_peers.hpp"
#include "bench/support/report.hpp"

namespace kerjit::bench::fused {
namespace {

class suite {
 public:
  explicit suite(report& results) : results_{results} {}

  void run() {
    for (const int bits : {12, 27}) five(bits);
    for (const int bits : {12, 20}) dependent(bits);
    adam();
    for (const int side : {258, 1026}) jacobi(side);
    branches();
  }

 private:
  /// The seconds of one of so many runs in a row.
  trial ours(const std::function<void()>& work, int runs = 1) {
    return in_a_row(work, runs, [this] { q_.wait(); });
  }
  trial theirs(const std::function<void()>& work, int runs = 1) {
    return in_a_row(work, runs, [this] { stream_.wait(); });
  }
  static trial in_a_row(const std::function<void()>& work, int runs, const std::function<void()>& wait) {
    return [runs, all = timed([=] {
                    for (int n = 0; n < runs; ++n) work();
                    wait();
                  })] { return all() / runs; };
  }

  std::function<void()> recorded(const std::function<void()>& work) {
    return [this, g = q_.record(work)] { q_.launch(g); };
  }
  /// Once its fused kernels have had the time to arrive.
  std::function<void()> batched(const std::function<void()>& work) {
    for (int n = 0; n < 12; ++n) {
      q_.batch(work);
      std::this_thread::sleep_for(std::chrono::milliseconds{50});
    }
    return [this, work] { q_.batch(work); };
  }

  void five(int bits) {
    const std::string name = fmt::format("five kernels on 2^{}", bits);
    if (!results_.wants(name)) return;
    five_kernels work{q_, 1 << bits};
    const temporaries kept = work.make_temporaries();
    const buffer<float> their_out{q_, work.count};
    const int runs = bits < 20 ? 200 : 2;
    const auto with_dead = [&] { work.launch(work.make_temporaries()); };
    const std::vector<double> seconds = median_seconds(
        {ours(recorded([&] { work.launch(kept, work_group_size_hint{256}); }), runs),
         theirs(five_in_cuda(stream_, their_out.data(), {work.a.data(), work.b.data(), work.c.data()},
                             {kept[0].data(), kept[1].data(), kept[2].data(), kept[3].data()}, work.count),
                runs),
         ours(recorded([&] { work.launch(kept); }), runs), ours(batched(with_dead), runs),
         ours(recorded(with_dead), runs)});
    require(q_.reduce(work.out == their_out, logical_and{}).get(), name);
    const double large = bits == 27 ? 1 : 0;
    results_.add(
        {name + ", temporaries dead: graph", "its unfused graph", seconds[4], seconds[0], 3 * large});
    results_.add({name + ", temporaries dead: graph", "CUDA graph", seconds[4], seconds[1], 3 * large});
    results_.add({name + ", temporaries dead: batch", "CUDA graph", seconds[3], seconds[1]});
    results_.add({name + ", temporaries kept: graph", "CUDA graph", seconds[2], seconds[1], 1.4 * large});
  }

  void dependent(int bits) {
    const std::string name = fmt::format("1000 dependent of 2^{}", bits);
    if (!results_.wants(name)) return;
    dependent_kernels work{q_, 1 << bits};
    dependent_kernels copy{q_, 1 << bits};
    const trial peer = theirs(dependent_in_cuda(stream_, {copy.both[0].data(), copy.both[1].data()},
                                                1 << bits, dependent_kernels::launches),
                              5);
    const trial as_graph = ours(recorded([&] { work.launch(); }), 5);
    as_graph();
    peer();
    require(q_.read(work.both[0]) == q_.read(copy.both[0]), name);
    const std::vector<double> seconds =
        median_seconds({peer, as_graph, ours(batched([&] { work.launch(); }), 5)});
    results_.add({name + ": graph", "CUDA graph", seconds[1], seconds[0], 15});
    results_.add({name + ": batch", "CUDA graph", seconds[2], seconds[0], 2.5});
    if (bits == 12)
      results_.add({.name = "host cost of a launch in a batch",
                    .peer = "a budget of 0.2 us",
                    .seconds = seconds[2] / dependent_kernels::launches,
                    .peer_seconds = 0.2e-6,
                    .target = 1,
                    .is_yardstick = true});
  }

  void adam() {
    if (!results_.wants("Adam")) return;
    const kernel update{"adam",
                        [](item<1> i, span<float> weights, span<const float> gradients, span<float> mean,
                           span<float> square, var<float> step, var<float> correction) {
                          mean[i] = (0.9F * mean[i]) + (0.1F * gradients[i]);
                          square[i] = (0.999F * square[i]) + (0.001F * gradients[i] * gradients[i]);
                          weights[i] -= step * mean[i] / ((sqrt(square[i]) * correction) + 1e-8F);
                        }};
    std::vector<std::array<buffer<float>, 4>> tensors(200);
    int n = 0;
    for (auto& parts : tensors) {
      const int count = 64 * (1 + (n++ * 37 % 91));
      parts = {noise(q_, count, 1), noise(q_, count, 2), buffer<float>{q_, std::vector<float>(count)},
               buffer<float>{q_, std::vector<float>(count)}};
    }
    float step = 1e-3F;
    const auto all = [&] {
      step *= 0.9999F;
      for (const auto& [weights, gradients, mean, square] : tensors)
        q_.launch(update, weights.size(), weights, gradients, mean, square, step, 1.5F);
    };
    const std::vector<double> seconds = median_seconds({ours(recorded(all), 100), ours(batched(all), 100)});
    results_.add({.name = "Adam over 200 tensors: batch, new step size",
                  .peer = "a budget of 60 us",
                  .seconds = seconds[1],
                  .peer_seconds = 60e-6,
                  .target = 1,
                  .is_yardstick = true});
    const python_times peers = run_python_peers(results_, "adam_peer.py", "torch");
    if (peers.empty())
      results_.skip(fmt::format("Adam as a graph took {:.1f} us, and has no peer", seconds[0] * 1e6));
    for (const auto& [name, peer] : peers)
      results_.add({"Adam over 200 tensors: graph", peer.first, seconds[0], peer.second, 5});
  }

  void jacobi(int side) {
    const std::string name = fmt::format("Jacobi on {}^2", side);
    if (!results_.wants(name)) return;
    constexpr double tolerance = 1e-4;
    const kernel sweep{"sweep", [](item<2> it, mdspan<double, 2> to, mdspan<const double, 2> u,
                                   reducer<double, maximum> change) {
                         const auto y = it.get_id(0) + 1;
                         const auto x = it.get_id(1) + 1;
                         const auto mean = (u(y - 1, x) + u(y + 1, x) + u(y, x - 1) + u(y, x + 1)) / 4;
                         to(y, x) = mean;
                         change.combine(abs(mean - u(y, x)));
                       }};
    const ndarray<double, 3> grids{q_, {4, side, side}};
    const auto grid = [&](int n) { return grids.slice(n, all, all); };
    const buffer<double> change{q_, 1};
    const buffer<bool> again{q_, 1};
    const auto from_the_start = [&](int first, const trial& solve) -> trial {
      return [&, first, solve] {
        q_.fill(grids.slice(between{first, first + 2}, all, all), 0.0);
        q_.fill(grids.slice(between{first, first + 2}, 0, all), 1.0);
        q_.wait();
        return solve();
      };
    };
    const auto solve = [&] {
      q_.repeat_while(again, [&] {
        q_.launch(sweep, range{side - 2, side - 2}, grid(1), grid(0), change);
        q_.launch(sweep, range{side - 2, side - 2}, grid(0), grid(1), change);
        q_.assign(again, change > tolerance);
      });
    };
    const std::vector<double> seconds = median_seconds(
        {from_the_start(0, ours(solve)),
         from_the_start(2, theirs(jacobi_in_cuda(stream_, grid(2).data(), grid(3).data(), side, tolerance)))},
        5);
    require(q_.reduce(grid(0) == grid(2), logical_and{}).get(), name);
    results_.add({name, "CUDA while-graph", seconds[0], seconds[1], 1});
  }

  /// The peer gets each branch as a graph on a queue of its own.
  void branches() {
    if (!results_.wants("branches")) return;
    const kernel blur{"blur", [](item<1> i, span<float> to, span<const float> u) {
                        to[i[0] + 1] = (u[i[0]] + u[i[0] + 2]) / 2;
                      }};
    const auto sweeps = [&](int count, int passes) -> std::function<void()> {
      return [&, passes, both = std::array{noise(q_, count, 1), noise(q_, count, 2)}] {
        for (int n = 0; n < passes; ++n)
          q_.launch(blur, both[0].size() - 2, both.at(1 - (n % 2)), both.at(n % 2));
      };
    };
    const auto halo = [&, edge = noise(q_, 1 << 20, 3), host = pinned_buffer<float>{q_, 1 << 20}] {
      q_.copy(edge, host);
      q_.copy(host, edge);
    };
    const auto race = [&](const std::string& name, const std::function<void()>& first,
                          const std::function<void()>& second) {
      queue other{q_.get_device()};
      const std::array apart{q_.record(first), q_.record(second)};
      const trial on_two_queues = timed([&] {
        q_.launch(apart[0]);
        other.launch(apart[1]);
        q_.wait();
        other.wait();
      });
      const std::vector<double> seconds = median_seconds({ours(recorded([&] {
                                                            first();
                                                            second();
                                                          })),
                                                          on_two_queues});
      results_.add({"branches: " + name, "two queues", seconds[0], seconds[1]});
    };
    race("a sweep of 2^26, and a halo of 4 MiB out and back", sweeps(1 << 26, 1), halo);
    race("two chains of 100 small sweeps", sweeps(4096, 100), sweeps(4096, 100));
  }

  report& results_;
  queue q_{results_.open("cuda")};
  cuda_stream stream_;
};

}  // namespace
}  // namespace kerjit::bench::fused

int main(int argc, char** argv) {
  return kerjit::bench::run("Fusion, branches and loops", argc, argv,
                            [](auto& results) { kerjit::bench::fused::suite{results}.run(); });
}
