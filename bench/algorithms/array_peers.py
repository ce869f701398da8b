"""CuPy, PyTorch and torch.compile on the workloads of gpu.cpp."""
import python_peers

WORKLOADS = [(log2, aligned) for log2 in (12, 20, 28) for aligned in (True, False)]


def cases_of(log2, aligned):
    import cupy
    import torch

    count = 1 << log2
    side = 1 << log2 // 2

    def array(offset):
        return torch.rand(count + offset, device="cuda")[0 if aligned else offset:][:count]

    # The peers allocate their results, which spares them a copy and lets them choose the alignment.
    def expression(sin, x, z, w):
        return 1.5 * x + sin(z) * w - 0.25

    def transpose(matrix):
        return matrix.t().contiguous()

    tensors = [array(offset) for offset in (1, 2, 3)]
    arrays = [cupy.from_dlpack(each) for each in tensors]
    matrix = tensors[0].view(side, side)
    compiled_expression = torch.compile(lambda *xs: expression(torch.sin, *xs), dynamic=False)
    compiled_transpose = torch.compile(transpose, dynamic=False)
    shape = f"2^{log2}, {'aligned' if aligned else 'unaligned'}"
    return 4 if log2 > 24 else 200, [
        (f"expression, {shape}", "CuPy", lambda: expression(cupy.sin, *arrays)),
        (f"expression, {shape}", "PyTorch", lambda: expression(torch.sin, *tensors)),
        (f"expression, {shape}", "torch.compile", lambda: compiled_expression(*tensors)),
        (f"transpose, {shape}", "PyTorch", lambda: transpose(matrix)),
        (f"transpose, {shape}", "torch.compile", lambda: compiled_transpose(matrix)),
    ]


if __name__ == "__main__":
    python_peers.run(cases_of, WORKLOADS)
