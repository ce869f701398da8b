#include "bench/fusion/peer.hpp"

#include "bench/support/peer.cuh"

namespace kerjit::bench::fused {
namespace {

enum class step { multiply, add, relu, halve, advance };

template <step Step>
__device__ float apply(float x, float y) {
  if (Step == step::multiply) return x * y;
  if (Step == step::add) return x + y;
  if (Step == step::relu) return fmaxf(x, 0);
  return Step == step::halve ? x * 0.5f : x * 0.999f + 1;
}

template <step Step>
__global__ void elementwise(float* to, const float* first, const float* second, int count) {
  const int i = thread_id();
  wait_for_predecessor<overlap::at_end>();
  if (4 * i >= count) return;
  const float4 x = reinterpret_cast<const float4*>(first)[i];
  const float4 y = Step <= step::add ? reinterpret_cast<const float4*>(second)[i] : x;
  reinterpret_cast<float4*>(to)[i] = {apply<Step>(x.x, y.x), apply<Step>(x.y, y.y), apply<Step>(x.z, y.z),
                                      apply<Step>(x.w, y.w)};
}

template <step Step>
void launch_step(const cuda_stream& on, int count, float* to, const float* first,
                 const float* second = nullptr) {
  launch_overlapping(on.get(), elementwise<Step>, (count / 4 + 255) / 256, 256, to, first, second, count);
}

/// Doubles that are not negative are ordered as their bits are.
template <bool Measures>
__global__ void __launch_bounds__(256)
    sweep(double* to, const double* u, int side, unsigned long long* change) {
  const int x = blockIdx.x * 32 + threadIdx.x + 1;
  const int first = (blockIdx.y * 8 + threadIdx.y) * (side > 512 ? 4 : 1) + 1;
  wait_for_predecessor<overlap::at_end>();
  double greatest = 0;
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    if ((k > 0 && side <= 512) || x >= side - 1 || first + k >= side - 1) break;
    const int at = (first + k) * side + x;
    const double mean =
        (__ldg(&u[at - side]) + __ldg(&u[at + side]) + __ldg(&u[at - 1]) + __ldg(&u[at + 1])) / 4;
    if (Measures) greatest = fmax(greatest, fabs(mean - __ldg(&u[at])));
    to[at] = mean;
  }
  if (!Measures) return;
  const auto larger = [](double a, double b) { return fmax(a, b); };
  __shared__ double of_warps[8];
  greatest = warp_reduce(greatest, larger);
  if (threadIdx.x == 0) of_warps[threadIdx.y] = greatest;
  __syncthreads();
  if (threadIdx.y != 0) return;
  greatest = warp_reduce<8>(of_warps[threadIdx.x % 8], larger);
  if (threadIdx.x == 0) atomicMax(change, __double_as_longlong(greatest));
}

__global__ void decide(cudaGraphConditionalHandle again, unsigned long long* change, double tolerance) {
  wait_for_predecessor<overlap::at_end>();
  cudaGraphSetConditional(again, __longlong_as_double(*change) > tolerance);
  *change = 0;
}

}  // namespace

std::function<void()> five_in_cuda(const cuda_stream& on, float* out,
                                   const std::array<const float*, 3>& sources,
                                   const std::array<float*, 4>& temporaries, int count) {
  return on.capture([&] {
    launch_step<step::multiply>(on, count, temporaries[0], sources[0], sources[1]);
    launch_step<step::add>(on, count, temporaries[1], temporaries[0], sources[2]);
    launch_step<step::relu>(on, count, temporaries[2], temporaries[1]);
    launch_step<step::halve>(on, count, temporaries[3], temporaries[2]);
    launch_step<step::add>(on, count, out, temporaries[3], sources[0]);
  });
}

std::function<void()> dependent_in_cuda(const cuda_stream& on, const std::array<float*, 2>& both, int count,
                                        int launches) {
  return on.capture([&] {
    for (int n = 0; n < launches; ++n) launch_step<step::advance>(on, count, both[1 - n % 2], both[n % 2]);
  });
}

std::function<void()> jacobi_in_cuda(const cuda_stream& on, double* a, double* b, int side,
                                     double tolerance) {
  const auto change = allocate<unsigned long long>(1);
  check(cudaMemsetAsync(change.get(), 0, sizeof *change, on.get()));
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0));
  cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
  check(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
#else
  check(cudaGraphAddNode(&node, graph, nullptr, 0, &loop));
#endif
  cudaGraph_t body = loop.conditional.phGraph_out[0];
  check(cudaStreamBeginCaptureToGraph(on.get(), body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  const int height = side > 512 ? 32 : 8;
  const dim3 grid((side + 29) / 32, (side - 3 + height) / height);
  launch_overlapping(on.get(), sweep<false>, grid, {32, 8}, b, a, side, change.get());
  launch_overlapping(on.get(), sweep<true>, grid, {32, 8}, a, b, side, change.get());
  launch_overlapping(on.get(), decide, 1, 1, loop.conditional.handle, change.get(), tolerance);
  check(cudaStreamEndCapture(on.get(), &body));
  cudaGraphExec_t made = nullptr;
  check(cudaGraphInstantiate(&made, graph));
  check(cudaGraphDestroy(graph));
  return [executable = std::shared_ptr<CUgraphExec_st>{made, cudaGraphExecDestroy}, on, change] {
    check(cudaGraphLaunch(executable.get(), on.get()));
  };
}

}  // namespace kerjit::bench::fused
