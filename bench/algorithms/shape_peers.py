"""PyTorch on the cases of gpu_shapes.cpp: eagerly, and for short work also as a CUDA graph."""
import torch

import python_peers

SHAPES = [(37, 81), (809, 863), (12007, 11003), (300007, 301), (3000017, 7), (7, 3000017)]


def cases_of(rows, columns):
    m = torch.rand(rows, columns, device="cuda")
    row, column = m[0].clone(), m[:, :1].clone()
    halves, ints, doubles = m.half(), (100 * m).int(), m.double()
    out, transposed, half_out, int_out = torch.empty_like(m), m.t().contiguous(), m.half(), ints.flatten().clone()
    alternate = m[:, ::2].contiguous()
    operations = {
        "matrix + row": lambda: torch.add(m, row, out=out),
        "matrix * column": lambda: torch.mul(m, column, out=out),
        "transpose": lambda: transposed.copy_(m.t()),
        "alternate columns": lambda: alternate.copy_(m[:, ::2]),
        "float to half": lambda: half_out.copy_(m),
        "row sums": lambda: m.sum(1),
        "column sums": lambda: m.sum(0),
        "row maxima of halves": lambda: halves.amax(1),
        "argmax of rows": lambda: m.argmax(1),
        "argmax of columns": lambda: m.argmax(0),
        "argmin": m.argmin,
        "scan of ints": lambda: torch.cumsum(ints.flatten(), 0, dtype=torch.int32, out=int_out),
        "histogram of floats": lambda: torch.histc(m, 100, 0, 1),
        "copy": lambda: out.copy_(m),
        "fill with a float": lambda: out.fill_(0.1),
        "fill with a double": lambda: doubles.fill_(0.1),
    }
    repeats = 20 if m.numel() < 1 << 20 else 1
    cases = []
    for what, operation in operations.items():

        def repeated(operation=operation):
            for _ in range(repeats):
                operation()

        name = f"{what}, {rows} x {columns}"
        cases.append((name, "PyTorch", repeated))
        if repeats > 1:
            repeated()
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                repeated()
            cases.append((name, "PyTorch's graph", graph.replay))
    return 10, cases


if __name__ == "__main__":
    python_peers.run(cases_of, SHAPES)
