// For the OpenMP peers: one contiguous share of a loop for each thread.
#pragma once

#include <omp.h>

#include <cstddef>

namespace kerjit::bench {

inline std::size_t share_count(bool on_all_threads) { return on_all_threads ? omp_get_max_threads() : 1; }

/// Calls `body(begin, end, share)`. On one thread, that does not enter OpenMP at all.
template <class Body>
void for_each_share(bool on_all_threads, std::size_t count, const Body& body) {
  if (!on_all_threads) return body(std::size_t{0}, count, std::size_t{0});
  const std::size_t shares = share_count(true);
#pragma omp parallel for schedule(static)
  for (std::size_t n = 0; n < shares; ++n) body(count * n / shares, count * (n + 1) / shares, n);
}

}  // namespace kerjit::bench
