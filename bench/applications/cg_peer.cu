#include "bench/applications/cg_peer.hpp"

#include <cublas_v2.h>
#include <cusparse.h>

#include <memory>

#include "bench/support/cuda_stream.hpp"
#include "bench/support/peer.cuh"

namespace kerjit::bench {
namespace {

struct coefficients {
  double rr, next_rr, p_ap, alpha, minus_alpha, beta, one = 1;

  __host__ __device__ void after_product() { minus_alpha = -(alpha = rr / p_ap); }
  __host__ __device__ void after_residual() {
    beta = next_rr / rr;
    rr = next_rr;
  }
};

__global__ void after_product(coefficients* c) { c->after_product(); }
__global__ void after_residual(coefficients* c) { c->after_residual(); }

class solver {
 public:
  solver(const sparse_system& system, scalars place)
      : s_{system}, on_device_{place != scalars::on_host}, has_graph_{place == scalars::in_graph} {
    check(cudaMemcpy(device_scalars_.get(), &host_scalars_, sizeof host_scalars_, cudaMemcpyDefault));
    check(cublasCreate(&blas_));
    check(cublasSetStream(blas_, stream_.get()));
    check(cublasSetWorkspace(blas_, workspace_.get(), workspace_bytes));
    check(cublasSetPointerMode(blas_, on_device_ ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST));
    check(cusparseCreate(&sparse_));
    check(cusparseSetStream(sparse_, stream_.get()));
    check(cusparseCreateCsr(&matrix_, s_.rows, s_.rows, s_.entries, s_.starts, s_.columns, s_.values,
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    check(cusparseCreateDnVec(&in_, s_.rows, p_.get(), CUDA_R_64F));
    check(cusparseCreateDnVec(&out_, s_.rows, ap_.get(), CUDA_R_64F));
    std::size_t size_bytes = 0;
    product(cusparseSpMV_bufferSize, &size_bytes);
    storage_ = allocate<char>(size_bytes);
    product(cusparseSpMV_preprocess, storage_.get());
  }
  solver(const solver&) = delete;
  ~solver() {
    cusparseDestroyDnVec(out_);
    cusparseDestroyDnVec(in_);
    cusparseDestroySpMat(matrix_);
    cusparseDestroy(sparse_);
    cublasDestroy(blas_);
  }

  void run(int iterations) {
    check(cudaMemsetAsync(s_.x, 0, s_.rows * sizeof(double), stream_.get()));
    check(cublasDcopy(blas_, s_.rows, s_.b, 1, r_.get(), 1));
    check(cublasDcopy(blas_, s_.rows, s_.b, 1, p_.get(), 1));
    check(cublasDdot(blas_, s_.rows, r_.get(), 1, r_.get(), 1, &own_scalars()->rr));
    constexpr int in_graph = 16;
    if (has_graph_ && !graph_) graph_ = stream_.capture([&] { iterate(in_graph); });
    for (; has_graph_ && iterations >= in_graph; iterations -= in_graph) graph_();
    iterate(iterations);
    stream_.wait();
  }

 private:
  static constexpr std::size_t workspace_bytes = 32 << 20;

  coefficients* own_scalars() { return on_device_ ? device_scalars_.get() : &host_scalars_; }

  void iterate(int iterations) {
    coefficients* const c = own_scalars();
    const int n = s_.rows;
    double *const r = r_.get(), *const p = p_.get(), *const ap = ap_.get();
    for (int done = 0; done < iterations; ++done) {
      product(cusparseSpMV, storage_.get());
      check(cublasDdot(blas_, n, p, 1, ap, 1, &c->p_ap));
      on_device_ ? launch_on(stream_.get(), after_product, 1, 1, 0, c) : c->after_product();
      check(cublasDaxpy(blas_, n, &c->alpha, p, 1, s_.x, 1));
      check(cublasDaxpy(blas_, n, &c->minus_alpha, ap, 1, r, 1));
      check(cublasDdot(blas_, n, r, 1, r, 1, &c->next_rr));
      on_device_ ? launch_on(stream_.get(), after_residual, 1, 1, 0, c) : c->after_residual();
      check(cublasDgeam(blas_, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, &c->beta, p, n, &c->one, r, n, p, n));
    }
  }

  template <class Call, class Last>
  void product(Call call, Last last) {
    const double one = 1, zero = 0;
    check(call(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_, in_, &zero, out_, CUDA_R_64F,
               CUSPARSE_SPMV_ALG_DEFAULT, last));
  }

  sparse_system s_;
  bool on_device_;
  bool has_graph_;
  cuda_stream stream_;
  std::function<void()> graph_;
  std::shared_ptr<char> workspace_ = allocate<char>(workspace_bytes);
  coefficients host_scalars_{};
  std::shared_ptr<coefficients> device_scalars_ = allocate<coefficients>(1);
  std::shared_ptr<double> r_ = allocate<double>(s_.rows), p_ = allocate<double>(s_.rows),
                          ap_ = allocate<double>(s_.rows);
  std::shared_ptr<char> storage_;
  cublasHandle_t blas_{};
  cusparseHandle_t sparse_{};
  cusparseSpMatDescr_t matrix_{};
  cusparseDnVecDescr_t in_{}, out_{};
};

}  // namespace

std::function<void()> library_solver(const sparse_system& system, scalars place, int iterations) {
  return [state = std::make_shared<solver>(system, place), iterations] { state->run(iterations); };
}

}  // namespace kerjit::bench
