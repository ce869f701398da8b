#include "bench/algorithms/openmp_peer.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "bench/support/openmp_shares.hpp"

namespace kerjit::bench::openmp_peer {
namespace {

using std::size_t;

/// Combines, in order, what `part(begin, end)` gives for each share.
template <class Part, class Combine>
auto reduce_shares(bool all, size_t count, const Part& part, const Combine& combine) {
  if (!all) return part(0, count);
  std::vector<decltype(part(0, 0))> parts(share_count(all));
  for_each_share(all, count,
                 [&](size_t begin, size_t end, size_t share) { parts[share] = part(begin, end); });
  return std::accumulate(parts.begin() + 1, parts.end(), parts.front(), combine);
}

/// Calls `finish(begin, end, before)` for each share, where `before` adds up `total` of the earlier ones.
template <class Total, class Finish>
void in_two_passes(bool all, size_t count, const Total& total, const Finish& finish) {
  if (!all) return finish(0, count, 0);
  std::vector<decltype(total(0, 0))> before(share_count(all));
  for_each_share(all, count,
                 [&](size_t begin, size_t end, size_t share) { before[share] = total(begin, end); });
  std::exclusive_scan(before.begin(), before.end(), before.begin(), decltype(total(0, 0)){});
  for_each_share(all, count,
                 [&](size_t begin, size_t end, size_t share) { finish(begin, end, before[share]); });
}

float sum_of(const float* x, size_t begin, size_t end) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = begin; i < end; ++i) sum += x[i];
  return sum;
}

/// Each share adds into zeroed totals of its own, by `add(totals, begin, end)`. Then those are added up.
template <class T, class Add>
void accumulate_shares(bool all, std::span<T> out, size_t count, const Add& add) {
  if (!all) {
    std::ranges::fill(out, 0);
    return add(out.data(), 0, count);
  }
  static std::vector<std::vector<T>> copies(share_count(all));
  for_each_share(all, count, [&](size_t begin, size_t end, size_t share) {
    copies[share].assign(out.size() + 16, 0);
    add(copies[share].data(), begin, end);
  });
  for_each_share(out.size() > 4096, out.size(), [&](size_t begin, size_t end, size_t /*share*/) {
    std::fill(out.data() + begin, out.data() + end, 0);
    for (const std::vector<T>& copy : copies) {
      for (size_t i = begin; i < end; ++i) out[i] += copy[i];
    }
  });
}

}  // namespace

void expression(bool all, float* y, float a, input x, const float* z, const float* w, float b) {
  for_each_share(all, x.size(), [=](size_t begin, size_t end, size_t /*share*/) {
#pragma omp simd
    for (size_t i = begin; i < end; ++i) y[i] = a * x[i] + std::abs(z[i]) * w[i] - b;
  });
}

float dot(bool all, input x, const float* z) {
  const auto part = [=](size_t begin, size_t end) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = begin; i < end; ++i) sum += x[i] * z[i];
    return sum;
  };
  return reduce_shares(all, x.size(), part, std::plus{});
}

float maximum(bool all, input x) {
  const auto part = [=](size_t begin, size_t end) {
    float most = -HUGE_VALF;
#pragma omp simd reduction(max : most)
    for (size_t i = begin; i < end; ++i) most = x[i] > most ? x[i] : most;
    return most;
  };
  return reduce_shares(all, x.size(), part, std::ranges::max);
}

std::size_t argmin(bool all, input x) {
  const auto part = [=](size_t begin, size_t end) -> size_t {
    return std::min_element(x.data() + begin, x.data() + end) - x.data();
  };
  return reduce_shares(all, x.size(), part, [=](size_t a, size_t b) { return x[b] < x[a] ? b : a; });
}

void inclusive_sum(bool all, float* out, input x) {
  in_two_passes(all, x.size(), std::bind_front(sum_of, x.data()), [=](size_t begin, size_t end, float sum) {
#pragma omp simd reduction(inscan, + : sum)
    for (size_t i = begin; i < end; ++i) {
      sum += x[i];
#pragma omp scan inclusive(sum)
      out[i] = sum;
    }
  });
}

void exclusive_sum(bool all, float* out, input x) {
  out[0] = 0;
  inclusive_sum(all, out + 1, x.first(x.size() - 1));
}

std::size_t copy_above(bool all, float* out, input x, float bound) {
  size_t kept = 0;
  const auto count = [=](size_t begin, size_t end) -> size_t {
    return std::count_if(x.data() + begin, x.data() + end, [=](float value) { return value > bound; });
  };
  in_two_passes(all, x.size(), count, [&, bound](size_t begin, size_t end, size_t next) {
    // Without a branch, every element is stored; so it stops at the last one that is kept.
    size_t stop = end;
    while (stop > begin && x[stop - 1] <= bound) --stop;
    for (size_t i = begin; i < stop; ++i) {
      out[next] = x[i];
      next += x[i] > bound ? 1 : 0;
    }
    if (end == x.size()) kept = next;
  });
  return kept;
}

void histogram(bool all, std::span<std::uint32_t> counts, std::span<const int> keys) {
  accumulate_shares(all, counts, keys.size(), [=](std::uint32_t* own, size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      if (static_cast<size_t>(keys[i]) < counts.size()) ++own[keys[i]];
    }
  });
}

void add_row(bool all, float* out, matrix m, const float* row) {
  for_each_share(all, m.rows, [=](size_t begin, size_t end, size_t /*share*/) {
    for (size_t y = begin; y < end; ++y) {
#pragma omp simd
      for (size_t x = 0; x < m.columns; ++x) out[y * m.columns + x] = m.data[y * m.columns + x] + row[x];
    }
  });
}

void row_sums(bool all, float* out, matrix m) {
  for_each_share(all, m.rows, [=](size_t begin, size_t end, size_t /*share*/) {
    for (size_t y = begin; y < end; ++y) {
      const float* row = m.data + (y * m.columns);
      out[y] = m.columns < 32 ? std::accumulate(row, row + m.columns, 0.0F) : sum_of(row, 0, m.columns);
    }
  });
}

void column_sums(bool all, float* out, matrix m) {
  accumulate_shares(all, std::span{out, m.columns}, m.rows, [=](float* sums, size_t begin, size_t end) {
    for (size_t y = begin; y < end; ++y) {
#pragma omp simd
      for (size_t x = 0; x < m.columns; ++x) sums[x] += m.data[y * m.columns + x];
    }
  });
}

void transpose(bool all, float* out, matrix m) {
  constexpr size_t side = 32;
  const size_t across = (m.columns + side - 1) / side;
  for_each_share(all, (m.rows + side - 1) / side * across, [=](size_t begin, size_t end, size_t /*share*/) {
    for (size_t tile = begin; tile < end; ++tile) {
      const size_t top = tile / across * side;
      const size_t left = tile % across * side;
      for (size_t x = left; x < std::min(left + side, m.columns); ++x) {
        for (size_t y = top; y < std::min(top + side, m.rows); ++y)
          out[x * m.rows + y] = m.data[y * m.columns + x];
      }
    }
  });
}

}  // namespace kerjit::bench::openmp_peer
