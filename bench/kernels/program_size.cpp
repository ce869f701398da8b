// Tracing, passes, emission and NVRTC should take time in proportion to the kernel.
#include <kerjit/dsl.hpp>

#include <ctime>
#include <string>
#include <vector>

#include "bench/support/report.hpp"
#include "jit/cpu/plan.hpp"
#include "jit/cuda/emit.hpp"
#include "jit/engine/engine.hpp"
#include "jit/engine/toolchain.hpp"
#include "jit/passes/canonicalize.hpp"
#include "jit/passes/pipeline.hpp"
#include "support/compiler_threads.hpp"

namespace kerjit::bench {
namespace {

/// Traces `count` statements, which take `x` and leave their result in it.
using program = void (*)(span<float> memory, var<float>& x, int count);
using back_end = void (*)(const jit::canonical_kernel& kernel);

void to_cuda_source(const jit::canonical_kernel& kernel) {
  const jit::target target = jit::target::cuda(90);
  const ir::function lowered = jit::lower(kernel, {{.small = true}, {}}, target);
  const jit::compile_input input{&lowered, {}, "long_kernel"};
  jit::cuda::emit({&input, 1}, target);
}

void to_cubin(const jit::canonical_kernel& kernel) {
  static const jit::toolchain compilers = jit::toolchain::installed(jit::read_settings());
  const jit::target target = jit::target::cuda(90);
  const ir::function lowered = jit::lower(kernel, {{.small = true}, {}}, target);
  const jit::compile_input input{&lowered, {}, "long_kernel"};
  support::run_on_compiler_threads(1, [&](std::size_t) {
    static_cast<void>(compilers.compiler_for(target.backend).compile({&input, 1}, target));
  });
}

#if KJ_WITH_CPU
void to_cpu_plan(const jit::canonical_kernel& kernel) {
  const jit::launch_facts facts{.small = true, .local_size{64, 1, 1}};
  const ir::function lowered = jit::lower(kernel, {facts, {}}, {jit::backend::cpu, "avx2"});
  jit::cpu::plan_kernel({&lowered, facts, "long_kernel"}, jit::cpu::isa_named("avx2"));
}
#endif

/// The processor time for `total` statements, in kernels of `count`.
trial generating(program statements, back_end finish, int count, int total) {
  return [=] {
    const auto body = [&](nd_item<1> it, span<float> memory) {
      var<float> x = memory[it.get_global_id(0)];
      statements(memory, x, count);
      memory[it.get_global_id(0)] = x;
    };
    const std::clock_t start = std::clock();
    for (int done = 0; done < total; done += count) {
      finish(jit::canonicalize(
          detail::trace_kernel(detail::signature_of<decltype(body)>::recipe("long", properties{}, body))));
    }
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
}

void measure(report& table, const std::string& name, program statements, back_end finish) {
  if (!table.wants(name)) return;
  const auto in_kernels_of = [&](int count) { return generating(statements, finish, count, 100'000); };
  const std::vector<double> seconds =
      median_seconds({in_kernels_of(1000), in_kernels_of(10'000), in_kernels_of(100'000)}, 1);
  table.add({name + ", 10 x 10,000", "100 x 1,000", seconds[1], seconds[0], 0.67, 0, true});
  table.add({name + ", 100,000", "10 x 10,000", seconds[2], seconds[1], 0.67, 0, true});
}

void measure_nvrtc(report& table, const std::string& name, program statements) {
  if (!table.wants(name)) return;
  const double quarter = generating(statements, to_cubin, 5000, 5000)();
  const double whole = generating(statements, to_cubin, 20'000, 20'000)();
  table.add({name + ", 20,000", "4 x 5,000", whole, 4 * quarter, 0.67, 0, true});
  table.add({name + ", 20,000, in time", "30 s", whole, 30, 1, 0, true});
}

void measure(report& table, const std::string& shape, program statements) {
  measure_nvrtc(table, "NVRTC, " + shape, statements);
  measure(table, "CUDA, " + shape, statements, to_cuda_source);
#if KJ_WITH_CPU
  measure(table, "CPU, " + shape, statements, to_cpu_plan);
#endif
}

/// Tracing runs such a lambda a dozen times, in search of host state.
void measure_construction(report& table) {
  const std::string name = "Constructing a small kernel with branches";
  if (!table.wants(name)) return;
  const float least = -3;
  const auto body = [&least](nd_item<1> it, span<float> out, span<const float> in) {
    $if (it.get_group(0) >= out.size()) $return;
    var<float> sum;
    for (const auto k : loop(it.get_local_id(0), in.size(), 128)) {
      $if (in[k] < least) $break;
      sum += $cond(in[k] > 0, in[k], -1);
    }
    sum = reduce_over_group(it.get_group(), sum, plus{});
    $if (it.get_group().leader()) out[it.get_group(0)] = sum;
  };
  const trial construct = [&] {
    const std::clock_t start = std::clock();
    jit::canonicalize(
        detail::trace_kernel(detail::signature_of<decltype(body)>::recipe("small", properties{}, body)));
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  table.add({name, "1 ms", median_seconds({construct}, 101).front(), 1e-3, 1, 0, true});
}

void measure_shapes(report& table) {
  measure_construction(table);
  measure(table, "arithmetic", [](span<float> /*memory*/, var<float>& x, int count) {
    for (int n = 0; n < count; ++n) x = x * x + n;
  });
  measure(table, "integer chain", [](span<float> memory, var<float>& x, int count) {
    const var<unsigned> c = memory[0];
    var<unsigned> word = x;
    for (int k = 0; k < count; ++k) word = word * c + k;
    x = word;
  });
  measure(table, "memory", [](span<float> memory, var<float>& x, int count) {
    for (int n = 0; n < count; ++n) memory[2 * n] = x += memory[n];
  });
  measure(table, "stores", [](span<float> memory, var<float>& x, int count) {
    ptr<float> next = memory.data();
    for (int n = 0; n < count; ++n) *next++ = x;
  });
  measure(table, "branches", [](span<float> memory, var<float>& x, int count) {
    for (int n = 0; n < count; ++n)
      $if (x > n) x = memory[n];
  });
  measure(table, "choices", [](span<float> memory, var<float>& x, int count) {
    const var<float> key = x;
    for (int n = 0; n < count; ++n) x = where(key > n, memory[n], x);
  });
  measure(table, "guarded loads", [](span<float> memory, var<float>& x, int count) {
    const var<float> key = x;
    for (int n = 0; n < count; n += 2) {
      x = where(key > n, x + memory[n], 0);
      memory[n + 1] = key;
    }
  });
  measure(table, "loops", [](span<float> memory, var<float>& x, int count) {
    // Only the exit of each makes its count differ between items, and that sets the next one's step.
    var<int> step = x;
    for (int n = 0; n < count; n += 4) {
      var<int> trips;
      $for (var<int> k = 0, k < memory.size(), k += step) ++trips;
      step = trips;
    }
    x = step;
  });
  measure(table, "barriers", [](span<float> /*memory*/, var<float>& x, int count) {
    work_group_static<float[64]> tile;
    for (int n = 0; n < count; n += 4) {
      tile[group<1>{}.get_local_id(0)] = x;
      group_barrier(group<1>{});
      x += tile[n % 64];
      group_barrier(group<1>{});
    }
  });
  measure(table, "variables", [](span<float> memory, var<float>& x, int count) {
    std::vector<var<float>> delayed(count);
    for (const auto k : loop(0, memory.size())) {
      for (int n = 1; n < count; ++n) delayed[n - 1] = delayed[n];
      delayed.back() = x + memory[k];
    }
    x = delayed.front();
  });
  measure(table, "calls", [](span<float> memory, var<float>& x, int count) {
    const function limited{[](var<float> value, var<float> most) {
      $if (value > most) $return_value(most);
      return value * value;
    }};
    for (int n = 0; n < count; n += 4) x = limited(x, memory[n]);
  });
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("From a lambda to generated code", argc, argv, kerjit::bench::measure_shapes);
}
