#include "bench/grids/peers.hpp"

namespace kerjit::bench::grids {

template <class Peer>
void run_on_openmp(const peer_call& call) {
  using T = typename Peer::element;
  const point first = call.first;
  const point end = call.end;
#pragma omp parallel for collapse(2) schedule(static)
  for (int z = first.z; z < end.z; ++z) {
    for (int y = first.y; y < end.y; ++y) {
      const peer_call own = call;
      const int last = own.end.x;
      auto* __restrict__ const out = static_cast<T*>(own.out);
      const auto* __restrict__ const a = static_cast<const T*>(own.a);
      const auto* __restrict__ const b = static_cast<const T*>(own.b);
      const auto* __restrict__ const c = static_cast<const T*>(own.c);
      const point n = own.n;
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (int x = own.first.x; x < last; ++x) Peer::at(out, a, b, c, n, z, y, x);
    }
  }
}

#define KJ_INSTANTIATE(peer) template void run_on_openmp<peer>(const peer_call&);
KJ_EACH_PEER(KJ_INSTANTIATE)

}  // namespace kerjit::bench::grids
