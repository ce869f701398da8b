#!/usr/bin/env python3
"""Draws docs/performance.svg from the tables under docs/performance/. With --check, fails if it is out of date."""

import math
import re
import sys
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"

# Each bar is (label, row, column): the first table row whose first cell matches `row`, in a table that has that
# column. Where rows repeat, "A > B" is the first B after A. A column's name may end in "#2", for the second so named.
GROUPS = {
    "Applications on a GPU": [
        ("Llama 1B decode, over torch.compile", "1B", "Decode"),
        ("4-bit decode, over the best CUDA", "32 layers", "Graph over best graph"),
        ("CG in one kernel, over cuSPARSE", "1,048,576 rows", "Speed-up#2"),
        ("Wide softmax, over torch.compile", "131,072 columns", "Over torch.compile"),
    ],
    "Matrix work, over NVIDIA's libraries": [
        ("matmul of 30 shapes, over cuBLAS", "The geometric mean", "Speed-up"),
        ("The slowest of them", "768 x 3072", "1,500"),
        ("Attention at 4,096, over cuDNN", "Causal, heads of 128", "4,096"),
    ],
    "GPU kernels, over the same kernel in CUDA C++": [
        ("Triad on bytes", "1 byte", "Aligned"),
        ("Five-point stencil", "Five-point stencil", "Speed-up"),
        ("Triad on floats", "4 bytes", "Aligned"),
        ("Q4 matrix-vector", "Q4 matrix-vector", "Speed-up"),
        ("Register-tiled matmul", "Register-tiled matmul", "Speed-up"),
        ("rms-norm, narrow rows", "rms-norm, 70001", "Speed-up"),
    ],
    "Separate kernels, over CUDA with programmatic launch": [
        ("1,000 short ones, graph over graph", "1,000 dependent", "Graph over graph"),
        ("The same, batch over graph", "1,000 dependent", "Batch over graph"),
        ("The same, launch over launch", "1,000 dependent", "Direct over best"),
        ("Five large ones, graph over graph", "Five element-wise", "Speed-up"),
        ("A Jacobi loop on the device", "Jacobi on 258", "Speed-up"),
    ],
    "GPU array algorithms on 2^28 floats": [
        ("Expression, over torch.compile", "Speed-up over torch.compile", "2^28"),
        ("Histogram, over CUB", "Histogram of 256 > Speed-up", "2^28"),
        ("Scan, over CUB", "Inclusive sum > Speed-up", "2^28"),
        ("Sum, over CUB", "Sum, by > Speed-up", "2^28"),
        ("Sort, over CUB", "Keys", "2^28"),
    ],
    "First results of 32 kernels, over CuPy": [
        ("Warm cache", "Warm cache", "Speed-up"),
        ("Cold cache", "Cold cache", "Speed-up"),
    ],
    "Ten CPU kernels, over the better OpenCL runtime": [
        ("The same source", "Geometric mean", "Speed-up"),
        ("Source tuned for the peer", "Geometric mean", "Speed-up#2"),
    ],
}

WIDTH, LEFT, RIGHT, LINE = 720, 250, 660, 22
TICKS = (0.5, 1, 2, 4, 8, 16, 32)
# The chart has a background of its own, since a page's theme need not be the system's.
STYLE = """
  text { font: 13px system-ui, sans-serif; fill: #1f2328 } .title { font-weight: 600 } .tick { fill: #59636e }
  .page { fill: #ffffff; stroke: #d1d9e0 } .grid { stroke: #e4e8ec } .par { stroke: #59636e }
  .faster { fill: #2f7ed8 } .slower { fill: #d9730d }
  @media (prefers-color-scheme: dark) {
    text { fill: #e6edf3 } .tick { fill: #9198a1 } .page { fill: #0d1117; stroke: #3d444d }
    .grid { stroke: #262c36 } .par { stroke: #9198a1 }
  }
"""


def table_rows(pages):
    """Each row of each table, as (heading, cells)."""
    for table in re.findall(r"(?:^\|.*\n)+", pages, re.M):
        heading, _, *rows = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in table.splitlines())
        yield from ((heading, row) for row in rows)


def speed_up(pages, row, column):
    name, _, ordinal = column.partition("#")
    steps = row.split(" > ")
    for heading, cells in table_rows(pages):
        places = [n for n, each in enumerate(heading) if each == name][int(ordinal or 1) - 1 :]
        if places and cells[0].startswith(steps[0]):
            steps.pop(0)
            if not steps and (figure := re.search(r"([\d.]+)x", cells[places[0]])):
                return figure[1]
        if not steps:
            break
    sys.exit(f"chart.py: no page under docs/performance/ has a speed-up in the row '{row}' and the column '{column}'")


def x_of(ratio):
    return round(LEFT + (RIGHT - LEFT) * math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0]), 1)


def text(x, y, words, anchor="start", kind=""):
    return f'<text x="{x:g}" y="{y}" text-anchor="{anchor}" class="{kind}">{escape(words)}</text>'


def draw(pages):
    marks = [text(tick_x, 46, f"{tick:g}x", "middle", "tick") for tick in TICKS for tick_x in [x_of(tick)]]
    marks.append(text(x_of(4), 24, "Speed-up over the peer, on a logarithmic scale", "middle", "tick"))
    y = 48
    for title, bars in GROUPS.items():
        y += LINE
        marks.append(text(16, y, title, kind="title"))
        y += 6
        for tick in TICKS:
            marks.append(f'<path d="M{x_of(tick)} {y}v{LINE * len(bars)}" class="{"par" if tick == 1 else "grid"}"/>')
        for label, row, column in bars:
            figure = speed_up(pages, row, column)
            left, right = sorted([x_of(1), x_of(float(figure))])
            kind = "faster" if float(figure) >= 1 else "slower"
            marks.append(f'<rect x="{left}" y="{y + 4}" width="{right - left:.1f}" height="14" class="{kind}"/>')
            marks += [text(LEFT - 10, y + 16, label, "end"), text(right + 6, y + 16, figure + "x")]
            y += LINE
        y += 4
    height = y + 12
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img">',
        "<title>kerjit's speed-up over its peers</title>",
        f"<style>{STYLE}</style>",
        f'<rect x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="6" class="page"/>',
        *marks,
        "</svg>\n",
    ])


def main():
    if sys.argv[1:] not in ([], ["--check"]):
        sys.exit("usage: tools/chart.py [--check]")
    chart = draw("\n".join(page.read_text() for page in sorted((DOCS / "performance").glob("*.md"))))
    if not sys.argv[1:]:
        (DOCS / "performance.svg").write_text(chart)
    elif (DOCS / "performance.svg").read_text() != chart:
        sys.exit("docs/performance.svg differs from the pages' tables: run tools/chart.py")


if __name__ == "__main__":
    main()
