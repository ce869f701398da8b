"""Triton, torch.compile, cuDNN, flex_attention and PyTorch's 4-bit product, on the cases of tiles_gpu."""
import functools
import itertools

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch.nn.attention import SDPBackend, flex_attention, sdpa_kernel

import python_peers


def noise(*extents):
    return torch.randn(*extents, device="cuda", dtype=torch.bfloat16)


@triton.jit
def product(y, x, w, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
            DEPTH: tl.constexpr):
    i, j = tl.swizzle2d(tl.program_id(1), tl.program_id(0), tl.cdiv(M, ROWS), tl.cdiv(N, COLUMNS), 8)
    rows = i * ROWS + tl.arange(0, ROWS)[:, None]
    columns = j * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    steps = tl.arange(0, DEPTH)
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for k in range(0, K, DEPTH):
        a = tl.load(x + rows % M * K + k + steps[None, :], mask=steps[None, :] < K - k, other=0.0)
        b = tl.load(w + columns % N * K + k + steps[:, None], mask=steps[:, None] < K - k, other=0.0)
        total = tl.dot(a, b, total)
    tl.store(y + rows * N + columns, total.to(tl.bfloat16), mask=(rows < M) & (columns < N))


def odd_rows(m, n, k):
    y, x, w = noise(m, n), noise(m, k), noise(n, k)
    cases = []
    for rows, columns, depth, warps, stages in [(128, 256, 64, 8, 3), (128, 128, 64, 8, 4), (128, 128, 64, 4, 4),
                                                (128, 128, 32, 4, 4)]:
        launch = product[triton.cdiv(n, columns), triton.cdiv(m, rows)]
        call = functools.partial(launch, y, x, w, m, n, k, rows, columns, depth, num_warps=warps, num_stages=stages)
        call()
        torch.testing.assert_close(y, x @ w.T, atol=1, rtol=0.02)
        cases.append((f"odd rows, {m} x {n} x {k}", "Triton", call))
    return cases


def epilogues():
    x, w, up, bias = noise(4096, 4096), noise(14336, 4096), noise(14336, 4096), noise(14336)
    gelu = torch.compile(lambda x, w, bias: F.gelu(F.linear(x, w, bias), approximate="tanh"))
    swiglu = torch.compile(lambda x, w, up: F.silu(F.linear(x, w)) * F.linear(x, up))
    return [
        ("bias and GELU", "torch.compile", lambda: gelu(x, w, bias)),
        ("bias and GELU", "cuBLAS's epilogue", lambda: torch._addmm_activation(bias, x, w.T, use_gelu=True)),
        ("SwiGLU", "torch.compile", lambda: swiglu(x, w, up)),
    ]


def heads(length, width):
    return [noise(16384 // length, 2048 // width, length, width) for _ in range(3)]


def cudnn(width):
    def attend(arrays, is_causal):
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            F.scaled_dot_product_attention(*arrays, is_causal=is_causal)

    return [
        (f"attention, {kind}, {length} x {width}", "cuDNN", functools.partial(attend, heads(length, width), kind == "causal"))
        for length in (1024, 4096, 16384)
        for kind in ("full", "causal")
    ]


def flex(kind):
    def is_seen(batch, head, query, key):
        return (key <= query) & (key > query - 1024) if "window" in kind else key <= query

    def capped(score, batch, head, query, key):
        return 50 * torch.tanh(score / 50)

    mask = flex_attention.create_block_mask(is_seen, None, None, 4096, 4096)
    call = functools.partial(torch.compile(flex_attention.flex_attention), *heads(4096, 128),
                             score_mod=capped if "cap" in kind else None, block_mask=mask)
    return [(f"attention, {kind}, 4096 x 128", "flex_attention", call)]


def four_bits():
    def pack():
        return torch._convert_weight_to_int4pack(torch.randint(256, (8192, 4096), device="cuda", dtype=torch.uint8), 8)

    weights = itertools.cycle([pack() for _ in range(8)])
    scales = noise(64, 8192, 2)
    return [
        (f"4 bits, {m} x 8192 x 8192", "PyTorch", lambda x=noise(m, 8192): torch._weight_int4pack_mm(x, next(weights), 128, scales))
        for m in (16, 64)
    ]


def cases_of(make, *arguments):
    return None, make(*arguments)


if __name__ == "__main__":
    workloads = [(odd_rows, 4097, 4099, 4104), (odd_rows, 3000, 5001, 777), (epilogues,), (cudnn, 64), (cudnn, 128),
                 (flex, "cap"), (flex, "window"), (flex, "cap and window"), (four_bits,)]
    python_peers.run(cases_of, workloads)
