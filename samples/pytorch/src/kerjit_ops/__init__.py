"""rms_norm(x, weight, eps) and linear_gelu(x, weight, bias), for inference on the GPU and the CPU."""

from importlib.util import find_spec

import torch

torch.ops.load_library(find_spec("._operators", __name__).origin)

rms_norm = torch.ops.kerjit_ops.rms_norm.default
linear_gelu = torch.ops.kerjit_ops.linear_gelu.default


# torch.compile runs these in place of the kernels, to learn the results' shapes.
@torch.library.register_fake(rms_norm)
def _(x, weight, eps):
    return x.new_empty(x.shape)


@torch.library.register_fake(linear_gelu)
def _(x, weight, bias):
    return x.new_empty((x.shape[0], weight.shape[0]))
