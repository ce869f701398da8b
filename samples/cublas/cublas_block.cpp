// A guest in someone else's CUDA program: kerjit shares memory and a stream with cuBLAS, under the caller's
// capture. One step is half of a transformer's feed-forward block: residual and layer norm, GEMM, GELU.
// It takes 100 steps, or with the argument "tiny", 3.
#include <kerjit/kerjit.hpp>

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace kj = kerjit;
using bf16 = kj::bfloat16;

namespace {

constexpr int rows = 16;
constexpr int width = 512;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorString(status)};
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error{cublasGetStatusString(status)};
}

std::vector<bf16> random_values(std::size_t count, float deviation) {
  std::mt19937 random{static_cast<unsigned>(count)};
  std::normal_distribution<float> normal{0, deviation};
  std::vector<bf16> values(count);
  for (bf16& value : values) value = bf16{normal(random)};
  return values;
}

/// The largest difference from the first step, done on the host, in which `hidden` starts as zero.
double error_of_first_step(const std::vector<bf16>& hidden, const std::vector<bf16>& x,
                           const std::vector<bf16>& weights) {
  double worst = 0;
  for (int row = 0; row < rows; ++row) {
    double mean = 0;
    double square = 0;
    for (int k = 0; k < width; ++k) mean += double{x[row * width + k]} / width;
    for (int k = 0; k < width; ++k) square += std::pow(x[row * width + k] - mean, 2) / width;
    for (int column = 0; column < width; ++column) {
      double sum = 0;
      for (int k = 0; k < width; ++k)
        sum += (x[row * width + k] - mean) / std::sqrt(square) * weights[column * width + k];
      worst = std::max(
          worst, std::abs(hidden[row * width + column] - sum * (1 + std::erf(sum / std::sqrt(2.0))) / 2));
    }
  }
  return worst;
}

/// Everything of kerjit's is gone when this returns, before the stream is destroyed.
int run(cudaStream_t stream, cublasHandle_t blas, bf16* hidden_memory, int steps) {
  const kj::kernel add_and_normalise{
      "add_and_normalise", kj::properties{kj::work_group_size<width>},
      [](kj::nd_item<1> it, kj::span<bf16> normal, kj::span<bf16> residual, kj::span<const bf16> update) {
        const auto i = it.get_global_id(0);
        const kj::var<float> x = kj::cast<float>(residual[i]) + kj::cast<float>(update[i]);
        residual[i] = kj::cast<bf16>(x);
        const kj::var<float> centred = x - kj::reduce_over_group(it.get_group(), x, kj::plus{}) / width;
        const kj::var<float> variance =
            kj::reduce_over_group(it.get_group(), centred * centred, kj::plus{}) / width;
        normal[i] = kj::cast<bf16>(centred * kj::rsqrt(variance + 1e-5f));
      }};
  const kj::kernel gelu{"gelu", [](kj::item<1> i, kj::span<bf16> values) {
                          const kj::var<float> x = kj::cast<float>(values[i]);
                          values[i] = kj::cast<bf16>(0.5f * x * (1.0f + kj::erf(x * 0.70710678f)));
                        }};

  kj::queue q{kj::device{"cuda"}, stream};
  const std::vector<bf16> input = random_values(rows * width, 1);
  const std::vector<bf16> host_weights = random_values(width * width, 0.04f);
  const kj::buffer weights{q, host_weights};
  const kj::buffer<bf16> residual{q, input.size()};
  const kj::buffer<bf16> normal{q, input.size()};
  const kj::view hidden{hidden_memory, input.size()};

  const auto start = [&] {
    q.copy(input, residual);
    q.fill(hidden, bf16{0});
  };
  const auto step = [&] {
    const float one = 1;
    const float zero = 0;
    q.launch(add_and_normalise, kj::nd_range{rows * width, width}, normal, residual, hidden);
    check(cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, width, rows, width, &one, weights.data(), CUDA_R_16BF,
                       width, normal.data(), CUDA_R_16BF, width, &zero, hidden.data(), CUDA_R_16BF, width,
                       CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    q.launch(gelu, kj::range{rows * width}, hidden);
  };

  start();
  step();
  if (!(error_of_first_step(q.read(hidden), input, host_weights) < 0.05)) return 1;
  for (int n = 1; n < steps; ++n) step();
  const std::vector<bf16> direct = q.read(residual);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replayable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  step();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&replayable, graph));
  start();
  for (int n = 0; n < steps; ++n) check(cudaGraphLaunch(replayable, stream));
  const std::vector<bf16> replayed = q.read(residual);
  check(cudaGraphExecDestroy(replayable));
  check(cudaGraphDestroy(graph));

  const auto same_bits = [](bf16 a, bf16 b) { return a.bits() == b.bits() && std::isfinite(float{a}); };
  return std::equal(direct.begin(), direct.end(), replayed.begin(), same_bits) ? 0 : 2;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2 || (argc == 2 && std::string_view{argv[1]} != "tiny")) {
    std::puts("usage: cublas_block [tiny]");
    return 64;
  }
  constexpr std::size_t workspace_bytes = 32 << 20;
  cudaStream_t stream = nullptr;
  cublasHandle_t blas = nullptr;
  void* hidden = nullptr;
  void* workspace = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaMalloc(&hidden, sizeof(bf16) * rows * width));
  check(cudaMalloc(&workspace, workspace_bytes));
  check(cublasCreate(&blas));
  check(cublasSetStream(blas, stream));
  check(cublasSetWorkspace(blas, workspace, workspace_bytes));

  const int status = run(stream, blas, static_cast<bf16*>(hidden), argc == 2 ? 3 : 100);

  check(cublasDestroy(blas));
  check(cudaFree(workspace));
  check(cudaFree(hidden));
  check(cudaStreamDestroy(stream));
  return status;
} catch (const std::exception& failure) {
  std::printf("cublas_block: %s\n", failure.what());
  return 3;
}
