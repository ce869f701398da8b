// The names that the manual's fragments take as the reader's own: for all pages, and then page by page.
#pragma once

#include <kerjit/kerjit.hpp>

#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdio>
#include <tuple>

namespace kj = kerjit;

namespace manual {

extern kj::queue q;
extern kj::buffer<float> x, y;
extern int n;
extern kj::kernel<void(kj::item<1>, kj::span<float>, kj::span<const float>, kj::var<float>)> saxpy, rms_norm;

namespace arrays {
extern float a;
extern int m, k;
extern kj::buffer<float> z, s, c, bias, row;
extern kj::buffer<int> tokens;
extern kj::strided_view<float, 2> matrix, out, left, right, best;
extern kj::strided_view<std::int64_t, 2> positions;
extern kj::kernel<void(kj::nd_item<2>, kj::mdspan<float, 2>, kj::mdspan<const float, 2>,
                       kj::mdspan<const float, 2>, kj::constant<int>, kj::constant<int>)>
    matmul;
}  // namespace arrays

namespace cache {
void load_the_model();
void run_one_step(kj::queue& on);
}  // namespace cache

namespace launching {
extern kj::queue other;
extern kj::buffer<float> a, b;
extern kj::kernel<void(kj::nd_item<2>, kj::span<float>, kj::span<const float>)> tiled;
extern kj::kernel<void(kj::item<1>, kj::span<float>)> gelu;
extern std::size_t bytes;
extern int count;
void decode(kj::queue& on, int token);
void step(kj::queue& on, const kj::buffer<float>& state);
void load_weights();

extern CUstream_st* stream;
extern float* device_pointer;
extern DLManagedTensor* tensor;
extern struct cublasContext* handle;
int cublasSswap(cublasContext* library, int size, float* first, int first_step, float* second,
                int second_step);
}  // namespace launching

namespace graphs {
using launching::a, launching::b, launching::count, launching::decode, launching::step;
}  // namespace graphs

}  // namespace manual
