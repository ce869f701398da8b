#include <fmt/core.h>

#include "bench/applications/applications.hpp"
#include "bench/applications/cg_peer.hpp"
#include "samples/conjugate_gradient/solvers.hpp"

namespace kerjit::bench {
namespace {

void compare(report& results, queue& q, int side) {
  const std::string name = fmt::format("CG iteration, {} rows", side * side);
  if (!results.wants(name)) return;
  const cg::matrix a{q, cg::diffusion(side)};
  const buffer<double> b{q, side * side};
  const buffer<double> ours{q, b.size()};
  const buffer<double> theirs{q, b.size()};
  q.assign(b, sin(cast<double>(iota{b.size()} * iota{b.size()} % 1009)));
  const sparse_system system{side * side,     static_cast<int>(a.values.size()),
                             a.starts.data(), a.columns.data(),
                             a.values.data(), b.data(),
                             theirs.data()};
  constexpr double tolerance = 1e-10;
  for (const auto& [how, solver] :
       {std::pair{"array expressions", &cg::solve_with_arrays}, {"one kernel", &cg::solve_in_one_kernel}}) {
    const auto solve = [&, run = solver] { return run(q, a, ours, b, tolerance); };
    const int iterations = solve();
    // The peers are told the count, and never test for convergence.
    const std::vector<double> seconds =
        median_seconds({timed(solve), timed(library_solver(system, scalars::on_host, iterations)),
                        timed(library_solver(system, scalars::on_device, iterations)),
                        timed(library_solver(system, scalars::in_graph, iterations))},
                       7);
    require(q.reduce(abs(ours - theirs) < 1e-8, logical_and{}).get(), name);
    const std::string row = fmt::format("{}: {}", name, how);
    const double target = side == 1024 ? 1.5 : 0;
    results.add({row, "cuSPARSE, host scalars", seconds[0] / iterations, seconds[1] / iterations, target});
    results.add({row, "cuSPARSE, device scalars", seconds[0] / iterations, seconds[2] / iterations, target});
    results.add({row, "cuSPARSE, in a graph", seconds[0] / iterations, seconds[3] / iterations});
  }
}

}  // namespace

void conjugate_gradient(report& results, const device& gpu) {
  queue q{gpu};
  for (const int side : {1024, 301, 2500}) compare(results, q, side);
}

}  // namespace kerjit::bench
