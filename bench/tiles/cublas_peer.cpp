#include "bench/tiles/cublas_peer.hpp"

#include <cublasLt.h>

#include <array>
#include <memory>
#include <stdexcept>

namespace kerjit::bench::tiled {
namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error{std::string{"cuBLASLt: "} + cublasLtGetStatusString(status)};
}

template <class Object, class Create, class... Arguments>
std::shared_ptr<Object> make(Create create, cublasStatus_t (*destroy)(Object*), Arguments... arguments) {
  Object* made = nullptr;
  check(create(&made, arguments...));
  return {made, destroy};
}

/// In cuBLAS's column-major terms.
auto matrix(cudaDataType type, int rows, int columns) {
  return make(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, type, rows, columns, rows);
}

}  // namespace

std::vector<way> cublas_ways(contest& run, const dense_product& product) {
  static const auto library = make(cublasLtCreate, cublasLtDestroy);
  constexpr std::size_t workspace_bytes = 32 << 20;
  const buffer<std::uint8_t> workspace{run.q, workspace_bytes};
  const auto operation =
      make(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy,
           product.operands == CUDA_R_32F ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const auto set = [&](cublasLtMatmulDescAttributes_t what, auto value) {
    check(cublasLtMatmulDescSetAttribute(operation.get(), what, &value, sizeof value));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  if (product.operands == CUDA_R_8F_E4M3) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});
  const auto w = matrix(product.operands, product.size.depth, product.size.columns);
  const auto x = matrix(product.operands, product.size.depth, product.size.rows);
  const auto y = matrix(product.result, product.size.columns, product.size.rows);

  const auto preference = make(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
  check(cublasLtMatmulPreferenceSetAttribute(preference.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                             &workspace_bytes, sizeof workspace_bytes));
  std::array<cublasLtMatmulHeuristicResult_t, 4> found{};
  int count = 0;
  check(cublasLtMatmulAlgoGetHeuristic(library.get(), operation.get(), w.get(), x.get(), y.get(), y.get(),
                                       preference.get(), found.size(), found.data(), &count));
  if (count == 0) throw std::runtime_error{"cuBLASLt has no algorithm for " + product.size.text()};

  std::vector<way> ways(count);
  for (int n = 0; n < count; ++n) {
    ways[n] = {
        "cuBLAS", [=, algorithm = found.at(n).algo, stream = run.stream.get()](int call) {
          constexpr float one = 1;
          constexpr float zero = 0;
          check(cublasLtMatmul(library.get(), operation.get(), &one, product.w[call % product.w.size()],
                               w.get(), product.x, x.get(), &zero, product.y, y.get(), product.y, y.get(),
                               &algorithm, workspace.data(), workspace_bytes, stream));
        }};
  }
  return ways;
}

}  // namespace kerjit::bench::tiled
