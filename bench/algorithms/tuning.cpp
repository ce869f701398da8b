// An autotuned tiled matrix product beside the best of its candidates, each timed again. Then a second
// process, which must find the winner in the cache.
#include "bench/algorithms/workload.hpp"
#include "bench/support/process.hpp"

namespace kerjit::bench {
namespace {

/// Square groups of `side`; each item computes `work` x `work` results, from slabs that are `depth` deep.
void multiply(nd_item<2> it, span<float> c, span<const float> a, span<const float> b, var<int> n,
              const var<int>& side, const var<int>& work, const var<int>& depth) {
  require_work_group_size({side, side});
  const var<int> tile = side * work;
  const var<int> top = cast<int>(it.get_group(0)) * tile;
  const var<int> left = cast<int>(it.get_group(1)) * tile;
  work_group_static<float[]> rows{tile * depth};
  work_group_static<float[]> columns{tile * depth};
  private_array<float> sums{work * work};
  const auto for_each_result = [&](const auto& visit) {
    unroll();
    for (const auto k : loop(0, work * work))
      visit(sums[k], k / work * side + it.get_local_id(0), k % work * side + it.get_local_id(1));
  };
  for (const auto first : loop(0, n, depth)) {
    for (const auto k : loop(it.get_local_linear_id(), tile * depth, side * side)) {
      rows[k] = a[(top + k / depth) * n + first + k % depth];
      columns[k] = b[(first + k / tile) * n + left + k % tile];
    }
    group_barrier(it.get_group());
    for (const auto k : loop(0, depth)) {
      for_each_result([&](auto& sum, const auto& i, const auto& j) {
        sum += rows[i * depth + k] * columns[k * tile + j];
      });
    }
    group_barrier(it.get_group());
  }
  for_each_result([&](const auto& sum, const auto& i, const auto& j) { c[(top + i) * n + left + j] = sum; });
}

struct product {
  void launch(const candidate& choice) {
    const int items = n / choice["work"];
    q.launch(matmul, nd_range{{items, items}, {choice["side"], choice["side"]}}, c, a, b, n, choice["side"],
             choice["work"], choice["depth"]);
  }
  const candidate& launch_tuned() {
    return q.launch_tuned(choices, range{n, n, n}, [&](const candidate& choice) { launch(choice); });
  }

  queue q;
  int n = q.get_device().kind() == device_kind::cpu ? 512 : 2048;
  buffer<float> a{q, std::vector(n* n, 0.5F)};
  buffer<float> b{q, std::vector(n* n, 3.0F)};
  buffer<float> c{q, n* n};
  kernel<void(nd_item<2>, span<float>, span<const float>, span<const float>, var<int>, constant<int>,
              constant<int>, constant<int>)>
      matmul{"matmul", [](nd_item<2> it, span<float> to, span<const float> x, span<const float> y,
                          var<int> size, constant<int> side, constant<int> work,
                          constant<int> depth) { multiply(it, to, x, y, size, side, work, depth); }};
  tuner choices{matmul, {{"side", {8, 16}}, {"work", {1, 2, 4, 8}}, {"depth", {8, 16, 32}}}};
};

void compare(product& p, report& results) {
  const candidate& winner = p.launch_tuned();
  require(p.q.read(p.c) == std::vector(p.c.size(), 1.5F * static_cast<float>(p.n)), "matmul");
  const auto per_call = [&](auto call) { return workload{28, true}.per_call(call, [&] { p.q.wait(); }); };
  std::vector<trial> trials;
  for (const candidate& each : p.choices.candidates()) trials.push_back(per_call([&] { p.launch(each); }));
  trials.push_back(per_call([&] { p.launch_tuned(); }));
  const std::vector<double> seconds = median_seconds(trials, 5);
  const auto best = std::min_element(seconds.begin(), seconds.end() - 1);
  results.add({fmt::format("matmul of {}, {}", p.n, winner.text()),
               p.choices.candidates()[best - seconds.begin()].text(), seconds.back(), *best, 1 / 1.03});
}

int tune_again() {
  product again;
  again.launch_tuned();
  fmt::print("{}", again.choices.timed());
  return 0;
}

void measure(report& results) {
  if (!results.wants("matmul")) return;
  scratch folders;
  set_variable("KERJIT_CACHE_DIR", folders.new_folder());
  product first{queue{results.open()}};
  compare(first, results);
  if (const std::string count = output_of(this_program() + " --again"); count != "0")
    throw std::runtime_error{"a second process timed " + count + " candidates"};
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == std::string_view{"--again"}) return kerjit::bench::tune_again();
  return kerjit::bench::run("Autotuning", argc, argv, kerjit::bench::measure);
}
