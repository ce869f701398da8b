#include "bench/tiles/openblas_peer.hpp"

#include <cblas.h>
#include <unistd.h>

#include <algorithm>

#include "bench/support/process.hpp"
#include "support/settings.hpp"

namespace kerjit::bench::tiled {

void correct_openblas(char** argv) {
  if (__builtin_cpu_supports("avx2") == 0 || !support::environment_variable("OPENBLAS_CORETYPE").empty())
    return;
  const std::string_view chosen = openblas_get_corename();
  const bool is_wide = __builtin_cpu_supports("avx512f") != 0;
  if (chosen != "Prescott" && !(is_wide && chosen == "Haswell")) return;
  set_variable("OPENBLAS_CORETYPE", is_wide ? "SkylakeX" : "Haswell");
  execv("/proc/self/exe", argv);
}

std::string openblas_name() { return std::string{"OpenBLAS for "} + openblas_get_corename(); }

void multiply_with_openblas(const ndarray<float, 2>& y, const ndarray<float, 2>& x,
                            const ndarray<float, 2>& w) {
  const auto rows = static_cast<int>(y.extent(0));
  const auto columns = static_cast<int>(y.extent(1));
  const auto depth = static_cast<int>(x.extent(1));
  if (rows == 1)
    return cblas_sgemv(CblasRowMajor, CblasNoTrans, columns, depth, 1, w.data(), depth, x.data(), 1, 0,
                       y.data(), 1);
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows, columns, depth, 1, x.data(), depth, w.data(),
              depth, 0, y.data(), columns);
}

trial time_product(double multiplications, const std::function<void()>& call) {
  const int calls = std::clamp(static_cast<int>(1e9 / multiplications), 1, 60);
  return after_a_rest(mean_of(calls, call));
}

}  // namespace kerjit::bench::tiled
