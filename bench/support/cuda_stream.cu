#include "bench/support/cuda_stream.hpp"

#include "bench/support/peer.cuh"

namespace kerjit::bench {

cuda_stream::cuda_stream() {
  cudaStream_t made = nullptr;
  check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
  handle_.reset(made, cudaStreamDestroy);
}

std::function<void()> cuda_stream::capture(const std::function<void()>& work) const {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t made = nullptr;
  check(cudaStreamBeginCapture(get(), cudaStreamCaptureModeGlobal));
  work();
  check(cudaStreamEndCapture(get(), &graph));
  check(cudaGraphInstantiate(&made, graph));
  check(cudaGraphDestroy(graph));
  return [executable = std::shared_ptr<CUgraphExec_st>{made, cudaGraphExecDestroy}, stream = handle_] {
    check(cudaGraphLaunch(executable.get(), stream.get()));
  };
}

void cuda_stream::wait() const { check(cudaStreamSynchronize(get())); }

double cuda_stream::peak_bandwidth() {
  int kilohertz = 0;
  int bits = 0;
  check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, 0));
  check(cudaDeviceGetAttribute(&bits, cudaDevAttrGlobalMemoryBusWidth, 0));
  return 2e3 * kilohertz * bits / 8;
}

}  // namespace kerjit::bench
