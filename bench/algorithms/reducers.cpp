// Sweeps that also give their residual, beside the same sweeps alone.
#include <fmt/core.h>
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <tuple>

#include "bench/support/report.hpp"

namespace kerjit::bench {
namespace {

/// One step of Jacobi's iteration inside a border. Returns the change.
template <class T, std::size_t Rank>
var<T> relax(const item<Rank>& it, const mdspan<T, Rank>& to, const mdspan<const T, Rank>& u) {
  const auto x = it.get_id(Rank - 1) + 1;
  const auto y = it.get_id(Rank - 2) + 1;
  if constexpr (Rank == 2) {
    const var<T> own = u(y, x);
    const var<T> mean = (u(y - 1, x) + u(y + 1, x) + u(y, x - 1) + u(y, x + 1) + own) * T{0.2F};
    to(y, x) = mean;
    return mean - own;
  } else {
    const auto z = it.get_id(0) + 1;
    const var<T> own = u(z, y, x);
    const var<T> mean = (u(z - 1, y, x) + u(z + 1, y, x) + u(z, y - 1, x) + u(z, y + 1, x) + u(z, y, x - 1) +
                         u(z, y, x + 1) + own + own) *
                        T{0.125F};
    to(z, y, x) = mean;
    return mean - own;
  }
}

template <class T, class Op, std::size_t Rank>
void compare(queue& q, report& results, std::string_view what,
             const std::array<std::int64_t, Rank>& extents) {
  const std::string name = fmt::format("{}, {}^{}", what, extents[0], Rank);
  if (!results.wants(name)) return;
  const kernel alone{"alone",
                     [](item<Rank> it, mdspan<T, Rank> to, mdspan<const T, Rank> u) { relax(it, to, u); }};
  const kernel reducing{"reducing", [](item<Rank> it, mdspan<T, Rank> to, mdspan<const T, Rank> u,
                                       reducer<T, Op> residual) { residual.combine(abs(relax(it, to, u))); }};
  const auto [inner, count] =
      std::apply([](auto... each) { return std::pair{range{(each - 2)...}, (each * ...)}; }, extents);
  const strided_view<T, Rank> a{buffer<T>{q, count}, extents};
  const strided_view<T, Rank> b{buffer<T>{q, count}, extents};
  const buffer<T> residual{q, 1};
  q.fill(a.elements(), 0);
  q.fill(b.elements(), 0);
  q.fill(a.elements().subspan(0, count / extents[0]), 1);
  q.launch(reducing, inner, b, a, residual);
  // Only the layer beside the hot side has changed.
  const double layer = std::is_same_v<Op, plus> ? std::pow(extents[0] - 2, Rank - 1) : 1;
  require(std::abs((q.read(residual)[0] / (layer * (Rank == 2 ? 0.2 : 0.125))) - 1) < 1e-5, name);

  // Subnormal numbers, which a spreading front would leave, are slow on the CPU.
  q.fill(a.elements(), 1);
  q.fill(b.elements(), 2);
  const int steps =
      2 * static_cast<int>(std::max<std::int64_t>(
              1, (q.get_device().kind() == device_kind::cpu ? 20'000'000 : 1'000'000'000) / count / 2));
  const auto chain = [&, shape = inner](const auto& k, const auto&... result) {
    return timed([&, shape] {
      for (int n = 0; n < steps; n += 2) {
        q.launch(k, shape, b, a, result...);
        q.launch(k, shape, a, b, result...);
      }
      q.wait();
    });
  };
  const std::vector<double> seconds = least_seconds({chain(reducing, residual), chain(alone)}, 7);
  results.add({name, "the sweep alone", seconds[0] / steps, seconds[1] / steps, 1 / 1.1,
               2.0 * static_cast<double>(count) * sizeof(T), true});
}

void measure(report& results) {
  queue q{results.open()};
  compare<float, plus, 3>(q, results, "sum of floats", {509, 509, 509});
  compare<float, maximum, 3>(q, results, "maximum of floats", {509, 509, 509});
  compare<double, plus, 3>(q, results, "sum of doubles", {383, 383, 383});
  compare<float, plus, 3>(q, results, "sum of floats", {251, 251, 251});
  compare<float, plus, 2>(q, results, "sum of floats", {10'007, 10'007});
  compare<double, maximum, 2>(q, results, "maximum of doubles", {8191, 8191});
  compare<double, maximum, 2>(q, results, "maximum of doubles", {2003, 2003});
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) { return kerjit::bench::run("Reducers", argc, argv, kerjit::bench::measure); }
