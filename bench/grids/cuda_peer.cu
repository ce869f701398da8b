#include "bench/grids/peers.hpp"
#include "bench/support/peer.cuh"

namespace kerjit::bench::grids {
namespace {

template <class Peer, class T>
__global__ void sweep(T* __restrict__ out, const T* __restrict__ a, const T* __restrict__ b,
                      const T* __restrict__ c, point n, point first, point end) {
  const int x = first.x + blockIdx.x * blockDim.x + threadIdx.x;
  const int y = first.y + blockIdx.y * blockDim.y + threadIdx.y;
  const int z = first.z + blockIdx.z * blockDim.z + threadIdx.z;
  if (x < end.x && y < end.y && z < end.z) Peer::at(out, a, b, c, n, z, y, x);
}

unsigned blocks(int first, int end, int threads) { return (end - first + threads - 1) / threads; }

}  // namespace

template <class Peer>
void run_on_cuda(const peer_call& call, point block, void* stream) {
  using T = typename Peer::element;
  const auto& [n, first, end, out, a, b, c] = call;
  const dim3 grid{blocks(first.x, end.x, block.x), blocks(first.y, end.y, block.y),
                  blocks(first.z, end.z, block.z)};
  launch_on(static_cast<cudaStream_t>(stream), sweep<Peer, T>, grid, dim3(block.x, block.y, block.z), 0,
            static_cast<T*>(out), static_cast<const T*>(a), static_cast<const T*>(b),
            static_cast<const T*>(c), n, first, end);
}

#define KJ_INSTANTIATE(peer) template void run_on_cuda<peer>(const peer_call&, point, void*);
KJ_EACH_PEER(KJ_INSTANTIATE)

}  // namespace kerjit::bench::grids
