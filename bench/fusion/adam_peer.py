"""PyTorch's fused Adam on the tensors of fusion_gpu, as a graph."""
import torch

import python_peers


def cases_of():
    weights = [torch.randn(64 * (1 + n * 37 % 91), device="cuda") for n in range(200)]
    for each in weights:
        each.grad = torch.randn_like(each)
    return None, [("Adam", "PyTorch's fused Adam as a graph", torch.optim.Adam(weights, fused=True, capturable=True).step)]


if __name__ == "__main__":
    python_peers.run(cases_of, [()])
