// Solves a sparse system whose answer is known: with array expressions, and in one cooperative kernel. With
// the argument "tiny", a GPU takes the CPU's 2,500 rows.
#include <cstdio>
#include <random>
#include <string_view>

#include "solvers.hpp"

namespace kj = kerjit;

int main(int argc, char** argv) {
  if (argc > 2 || (argc == 2 && std::string_view{argv[1]} != "tiny")) {
    std::puts("usage: conjugate_gradient [tiny]");
    return 64;
  }
  kj::queue q;
  const bool is_tiny = argc == 2 || q.get_device().kind() == kj::device_kind::cpu;
  const cg::host_matrix on_host = cg::diffusion(is_tiny ? 50 : 1024);
  std::vector<double> answer(on_host.starts.size() - 1);
  std::mt19937 random{1};
  std::ranges::generate(answer, [&] { return std::uniform_real_distribution{-1.0, 1.0}(random); });

  const cg::matrix a{q, on_host};
  const kj::buffer b{q, cg::times(on_host, answer)};
  for (const auto& [how, solve] :
       {std::pair{"array expressions", &cg::solve_with_arrays}, {"one kernel", &cg::solve_in_one_kernel}}) {
    const kj::buffer<double> x{q, b.size()};
    const int iterations = solve(q, a, x, b, 1e-10);
    std::printf("%s: %zu rows in %d iterations\n", how, x.size(), iterations);
    const auto is_close = [](double found, double wanted) { return std::abs(found - wanted) < 1e-6; };
    if (!std::ranges::equal(q.read(x), answer, is_close)) return 1;
  }
}
