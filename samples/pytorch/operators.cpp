// Two tile kernels as PyTorch operators, for the GPU and the CPU.
#include <kerjit/torch.hpp>

#include <ATen/ops/empty.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include "../tiles/linear.hpp"

namespace kj = kerjit;

namespace {

template <class T>
const kj::kernel rms_norm_kernel{
    "rms_norm", [](kj::tile_item<1> it, kj::mdspan<T, 2> y, kj::mdspan<const T, 2> x,
                   kj::mdspan<const T, 1> weight, kj::var<float> eps, kj::constant<int> width) {
      const auto row = kj::cast<float>(load_tile(x, {it.get_id(0), 0}, {1, width}));
      const auto mean = reduce(row * row, kj::plus{}, kj::along{1}) / kj::cast<float>(x.extent(1));
      store_tile(y, {it.get_id(0), 0}, row * rsqrt(mean + eps) * load_tile(weight, {0}, {1, width}));
    }};

template <class T>
at::Tensor rms_norm_of(const at::Tensor& x, const at::Tensor& weight, double eps) {
  at::Tensor y = at::empty(x.sizes(), x.options());
  kj::with_torch_queue(x.device(), [&](kj::torch_queue& q) {
    const auto rows = q.view_of<const T, 2>(x, "x");
    const auto scales = q.view_of<const T, 1>(weight, "weight");
    TORCH_CHECK(scales.extent(0) == rows.extent(1), "weight must be as long as a row of x");
    const auto width = std::max<std::int64_t>((rows.extent(1) + 7) / 8 * 8, 8);
    q.launch(rms_norm_kernel<T>, kj::range{rows.extent(0)}, q.view_of<T, 2>(y), rows, scales, eps, width);
  });
  return y;
}

at::Tensor rms_norm(const at::Tensor& x, const at::Tensor& weight, double eps) {
  switch (x.scalar_type()) {
    case kj::torch_dtype<float>: return rms_norm_of<float>(x, weight, eps);
    case kj::torch_dtype<kj::half>: return rms_norm_of<kj::half>(x, weight, eps);
    case kj::torch_dtype<kj::bfloat16>: return rms_norm_of<kj::bfloat16>(x, weight, eps);
    default: TORCH_CHECK(false, "rms_norm takes float32, float16 or bfloat16, not ", x.scalar_type());
  }
}

/// The kernel is that of the tile samples, as it stands.
at::Tensor linear_gelu(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias) {
  using tiles::bf16;
  at::Tensor y;
  kj::with_torch_queue(x.device(), [&](kj::torch_queue& q) {
    const auto rows = q.view_of<const bf16, 2>(x, "x");
    const auto weights = q.view_of<const bf16, 2>(weight, "weight");
    const auto biases = q.view_of<const bf16, 1>(bias, "bias");
    const std::int64_t m = rows.extent(0);
    const std::int64_t n = weights.extent(0);
    TORCH_CHECK(weights.extent(1) == rows.extent(1) && biases.extent(0) == n, "the shapes ", x.sizes(), ", ",
                weight.sizes(), " and ", bias.sizes(), " are not [m, k], [n, k] and [n]");
    y = at::empty({m, n}, x.options());
    q.launch(tiles::linear_gelu, kj::range{(m + 127) / 128, (n + 255) / 256}, q.view_of<bf16, 2>(y), rows,
             weights, biases);
  });
  return y;
}

}  // namespace

TORCH_LIBRARY(kerjit_ops, m) {
  m.set_python_module("kerjit_ops");
  m.def("rms_norm(Tensor x, Tensor weight, float eps) -> Tensor");
  m.def("linear_gelu(Tensor x, Tensor weight, Tensor bias) -> Tensor");
  for (const auto key : {c10::DispatchKey::CPU, c10::DispatchKey::CUDA}) {
    m.impl("rms_norm", torch::dispatch(key, TORCH_FN(rms_norm)));
    m.impl("linear_gelu", torch::dispatch(key, TORCH_FN(linear_gelu)));
  }
  // By default, a backward pass would only warn, and go on without these gradients.
  for (const char* name : {"rms_norm", "linear_gelu"})
    m.impl(name,
           torch::dispatch(c10::DispatchKey::Autograd, torch::autograd::autogradNotImplementedFallback()));
}
