"""PyTorch, torch.compile and Triton on the matrices of softmax.cpp."""
import functools

import torch
import triton
import triton.language as tl

import python_peers

WIDTHS = [128, 333, 1000, 1024, 4096, 12345, 32768, 50257, 131072]
ELEMENTS = 1 << 27


@triton.jit
def whole_rows(out, scores, rows, COLUMNS: tl.constexpr, BLOCK: tl.constexpr, ROWS: tl.constexpr):
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.arange(0, BLOCK)[None, :]
    inside = (row < rows) & (column < COLUMNS)
    x = tl.load(scores + row * COLUMNS + column, mask=inside, other=-float("inf"))
    weights = tl.exp(x - tl.max(x, axis=1)[:, None])
    tl.store(out + row * COLUMNS + column, weights / tl.sum(weights, axis=1)[:, None], mask=inside)


@triton.jit
def two_passes(out, scores, COLUMNS: tl.constexpr, BLOCK: tl.constexpr):
    start = tl.program_id(0) * COLUMNS
    top = -float("inf")
    total = 0.0
    for first in range(0, COLUMNS, BLOCK):
        column = first + tl.arange(0, BLOCK)
        x = tl.load(scores + start + column, mask=column < COLUMNS, other=-float("inf"))
        higher = tl.maximum(top, tl.max(x))
        total = total * tl.exp(top - higher) + tl.sum(tl.exp(x - higher))
        top = higher
    for first in range(0, COLUMNS, BLOCK):
        column = first + tl.arange(0, BLOCK)
        x = tl.load(scores + start + column, mask=column < COLUMNS)
        tl.store(out + start + column, tl.exp(x - top) / total, mask=column < COLUMNS)


def triton_calls(scores):
    """Several layouts, of which the fastest counts."""
    rows, columns = scores.shape
    out = torch.empty_like(scores)
    block = triton.next_power_of_2(columns)
    together = max(1, 2048 // block)
    calls = []
    if block <= 32768:
        grid = (triton.cdiv(rows, together),)
        for warps in {min(32, block * together // (32 * each)) for each in (8, 16, 32)}:
            calls.append(functools.partial(whole_rows[grid], out, scores, rows, columns, block, together, num_warps=warps))
    if block > 8192:
        for warps in (16, 32):
            calls.append(functools.partial(two_passes[(rows,)], out, scores, columns, 512 * warps, num_warps=warps))
    for call in calls:
        out.zero_()
        call()
        torch.testing.assert_close(out[-64:], torch.softmax(scores[-64:], 1))
    return calls


def cases_of(columns):
    scores = torch.randn(ELEMENTS // columns, columns, device="cuda")
    compiled = torch.compile(lambda x: torch.softmax(x, 1), dynamic=False)
    name = f"softmax, {scores.shape[0]} x {columns}"
    return 10, [
        (name, "PyTorch", lambda: torch.softmax(scores, 1)),
        (name, "torch.compile", lambda: compiled(scores)),
        *[(name, "Triton", call) for call in triton_calls(scores)],
    ]


if __name__ == "__main__":
    python_peers.run(cases_of, [(columns,) for columns in WIDTHS])
