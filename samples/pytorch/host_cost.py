"""What a call costs the host, in microseconds, beside PyTorch's own operators.

The tensors are so small that a GPU keeps up with the host. On the CPU, the time includes the work.
"""

import statistics
import timeit

import torch
import torch.nn.functional as F
from kerjit_ops import linear_gelu, rms_norm

CALLS = 200  # Too few to fill a GPU's queue.
ROUNDS = 50
STATEMENTS = [
    "rms_norm(x, scale, 1e-5)",
    "torch.rms_norm(x, (64,), scale, 1e-5)",
    "linear_gelu(x, weight, bias)",
    "F.linear(x, weight, bias)",
    "F.gelu(F.linear(x, weight, bias), approximate='tanh')",
    "torch.mul(x, scale)",
    "aten_mul(x, scale)",  # The same operator, called as a custom one must be.
]


def measure(device):
    """The median round of each statement. They take turns, so that all meet the same noise."""
    shapes = {"x": (4, 64), "scale": (64,), "weight": (64, 64), "bias": (64,)}
    names = {name: torch.randn(shape, device=device, dtype=torch.bfloat16) for name, shape in shapes.items()}
    names.update(torch=torch, F=F, rms_norm=rms_norm, linear_gelu=linear_gelu, aten_mul=torch.ops.aten.mul.Tensor)
    settle = torch.get_device_module(device).synchronize
    timers = [timeit.Timer(statement, setup=settle, globals=names) for statement in STATEMENTS]
    rounds = [[timer.timeit(CALLS) for timer in timers] for _ in range(ROUNDS)]
    return [statistics.median(seconds) / CALLS * 1e6 for seconds in zip(*rounds)]


def main():
    for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        print(f"{torch.cuda.get_device_name() if device == 'cuda' else 'CPU':56} inference_mode  no_grad")
        with torch.inference_mode():
            inference = measure(device)
        with torch.no_grad():
            no_grad = measure(device)
        for statement, first, second in zip(STATEMENTS, inference, no_grad):
            print(f"  {statement:54} {first:14.2f} {second:8.2f}")


if __name__ == "__main__":
    main()
