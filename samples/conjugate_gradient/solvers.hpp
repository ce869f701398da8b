// The conjugate gradient method, twice. Both solve A x = b from x = 0, until the residual has shrunk by
// `tolerance`, and return how many iterations that took.
#pragma once

#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>

#include "problem.hpp"

namespace cg {

namespace kj = kerjit;

inline constexpr int max_iterations = 10'000;

struct matrix {
  matrix(kj::queue& q, const host_matrix& m)
      : starts{q, m.starts}, columns{q, m.columns}, values{q, m.values} {}

  /// About a row's entries.
  [[nodiscard]] int stride() const {
    return std::clamp<int>((values.size() - 1) / (starts.size() - 1) + 1, 1, 8);
  }

  kj::buffer<int> starts;
  kj::buffer<int> columns;
  kj::buffer<double> values;
};

/// A kernel's view of the matrix.
struct sparse_rows {
  /// The loads of `stride` entries are in flight together.
  [[nodiscard]] kj::var<double> times(kj::var<int> row, kj::span<const double> x) const {
    const auto end = starts[row + 1];
    kj::var<double> sum = 0;
    kj::unroll(1);
    for (const auto first : kj::loop(starts[row], end, stride)) {
      for (const auto n : kj::loop(0, stride)) {
        const auto k = kj::min(first + n, end - 1);
        const auto term = kj::load(values[k], hint) * x[kj::load(columns[k], hint)];
        sum += kj::where(first + n < end, 1, 0) * term;
      }
    }
    return sum;
  }

  kj::span<const int> starts;
  kj::span<const int> columns;
  kj::span<const double> values;
  kj::var<int> stride;
  kj::cache_hint hint;
};

inline const kj::kernel multiply{
    "multiply",
    [](kj::item<1> row, kj::span<double> y, kj::span<const int> starts, kj::span<const int> columns,
       kj::span<const double> values, kj::constant<int> stride, kj::span<const double> x) {
      y[row] = sparse_rows{starts, columns, values, stride, kj::cache_hint::none}.times(row, x);
    }};

/// Each line is one kernel, and the scalars stay on the device. The host looks only between batches.
inline int solve_with_arrays(kj::queue& q, const matrix& a, const kj::buffer<double>& x,
                             const kj::buffer<double>& b, double tolerance) {
  constexpr int batch_iterations = 20;
  constexpr double tiny = std::numeric_limits<double>::min();  // In case x becomes exact within a batch.
  const kj::buffer<double> r{q, b.size()};
  const kj::buffer<double> p{q, b.size()};
  const kj::buffer<double> ap{q, b.size()};
  q.assign(std::tie(x, r, p), std::tuple{0.0, b, b});
  auto rr = q.reduce(r * r, kj::plus{});
  const double goal = tolerance * tolerance * rr.get();

  int iterations = 0;
  for (; iterations < max_iterations && rr.get() > goal; iterations += batch_iterations) {
    q.batch([&] {
      for (int n = 0; n < batch_iterations; ++n) {
        q.launch(multiply, kj::range{p.size()}, ap, a.starts, a.columns, a.values, a.stride(), p);
        const auto alpha = rr / max(q.reduce(p * ap, kj::plus{}), tiny);
        q.assign(r, r - alpha * ap);
        const auto next = q.reduce(r * r, kj::plus{});
        q.assign(std::tie(x, p), std::tuple{x + alpha * p, r + next / max(rr, tiny) * p});
        rr = next;
      }
    });
  }
  return iterations;
}

inline constexpr int group_size = 512;

/// The whole method. Items share only `p`, and keep their rows of the other vectors in registers. The matrix
/// streams past the cache, so `p` stays in it.
inline const kj::kernel solve{
    "solve", kj::properties{kj::work_group_size<group_size>},
    [](kj::nd_item<1> it, kj::span<double> solution, kj::span<int> iterations, kj::span<double> p,
       kj::span<const int> starts, kj::span<const int> columns, kj::span<const double> values,
       kj::constant<int> stride, kj::span<const double> b, kj::var<double> tolerance,
       kj::constant<int> rows_each) {
      const sparse_rows a{starts, columns, values, stride, kj::cache_hint::streaming};
      const auto all = it.get_root_group();
      const auto for_each_row = [&](auto action) {
        kj::unroll(kj::where(rows_each <= 16, rows_each, 4));
        for (const auto n : kj::loop(0, rows_each)) {
          const auto row = kj::cast<int>(n * it.get_global_range(0) + it.get_global_id(0));
          $if (row < b.size()) action(n, row);
        }
      };
      const auto sum_over_rows = [&](auto term) {
        kj::var<double> sum = 0;
        for_each_row([&](auto n, auto row) { sum += term(n, row); });
        return kj::reduce_over_group(all, sum, kj::plus{});
      };

      kj::private_array<double> x{rows_each};
      kj::private_array<double> r{rows_each};
      kj::private_array<double> ap{rows_each};
      auto rr = sum_over_rows([&](auto n, auto row) {
        p[row] = r[n] = b[row];
        return r[n] * r[n];
      });
      const auto goal = tolerance * tolerance * rr;

      kj::var<int> count = 0;
      $while (count < max_iterations && goal < rr) {
        const auto alpha = rr / sum_over_rows([&](auto n, auto row) {
                             ap[n] = a.times(row, p);
                             return p[row] * ap[n];
                           });
        const auto next = sum_over_rows([&](auto n, auto /*row*/) {
          r[n] -= alpha * ap[n];
          return r[n] * r[n];
        });
        const auto beta = next / rr;
        for_each_row([&](auto n, auto row) {
          x[n] += alpha * p[row];
          p[row] = r[n] + beta * p[row];
        });
        kj::group_barrier(all);
        rr = next;
        ++count;
      }
      for_each_row([&](auto n, auto row) { solution[row] = x[n]; });
      $if (all.leader()) iterations[0] = count;
    }};

inline int solve_in_one_kernel(kj::queue& q, const matrix& a, const kj::buffer<double>& x,
                               const kj::buffer<double>& b, double tolerance) {
  const kj::buffer<double> p{q, b.size()};
  const kj::buffer<int> iterations{q, 1};
  const std::size_t items = q.get_device().compute_units() * group_size;
  q.launch(solve, kj::nd_range{items, group_size}, kj::properties{kj::use_root_sync}, x, iterations, p,
           a.starts, a.columns, a.values, a.stride(), b, tolerance, (b.size() + items - 1) / items);
  return q.read(iterations)[0];
}

}  // namespace cg
