// Tracing, passes and emission should take time in proportion to the kernel.
#include <fmt/core.h>
#include <kerjit/dsl.hpp>

#include "bench/support/report.hpp"
#include "jit/cuda/emit.hpp"
#include "jit/passes/pipeline.hpp"

namespace kerjit::bench {
namespace {

using statement = void (*)(span<float> memory, var<float>& x, int n);

trial generating(statement step, int count) {
  return timed([=] {
    const auto body = [&](item<1> i, span<float> memory) {
      var<float> x = memory[i];
      for (int n = 0; n < count; ++n) step(memory, x, n);
      memory[i] = x;
    };
    const jit::target target = jit::target::cuda(90);
    const jit::source kernel = jit::source::from_trace(
        detail::trace_kernel(detail::signature_of<decltype(body)>::recipe("long", properties{}, body)));
    const ir::function lowered = jit::lower(kernel, {{.small = true}, {}}, target);
    const jit::compile_input input{&lowered, {}, "long_kernel"};
    jit::cuda::emit({&input, 1}, target);
  });
}

void measure(report& table, std::string_view shape, statement step) {
  if (!table.wants(shape)) return;
  const std::vector<double> seconds =
      median_seconds({generating(step, 1000), generating(step, 10'000), generating(step, 100'000)}, 1);
  table.add(
      {fmt::format("{}, 10,000 statements", shape), "10 x 1,000", seconds[1], 10 * seconds[0], 0.5, 0, true});
  table.add({fmt::format("{}, 100,000 statements", shape), "10 x 10,000", seconds[2], 10 * seconds[1], 0.5, 0,
             true});
}

void measure_shapes(report& table) {
  measure(table, "arithmetic", [](span<float> /*memory*/, var<float>& x, int n) { x = x * x + n; });
  measure(table, "memory", [](span<float> memory, var<float>& x, int n) { memory[2 * n] = x += memory[n]; });
  measure(table, "branches", [](span<float> memory, var<float>& x, int n) {
    $if (x > n) x = memory[n];
  });
  measure(table, "loops", [](span<float> memory, var<float>& x, int n) {
    if (n % 4 == 0)
      $while (x > n) x -= memory[n];
  });
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("From a lambda to CUDA source", argc, argv, kerjit::bench::measure_shapes);
}
