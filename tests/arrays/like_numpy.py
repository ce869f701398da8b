#!/usr/bin/env python3
"""usage: like_numpy.py SEED COUNT COMPILER [ARGUMENT...]. Compares random array expressions with NumPy's results.

The elements are whole numbers that floats hold exactly, and now and then NaN or an infinity.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
random = np.random.default_rng(int(sys.argv[1]))
np.seterr(invalid="ignore")

PROLOGUE = """#include <kerjit/kerjit.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
using namespace kerjit;
int failures = 0;
template <class T, std::size_t Rank>
ndarray<T, Rank> given(queue& q, const std::int64_t (&extents)[Rank], const std::vector<T>& values) { return {q, std::to_array(extents), values}; }
template <class T, std::size_t Rank>
void expect(queue& q, const ndarray<T, Rank>& got, const std::vector<double>& wanted, const char* what) {
  if (std::ranges::equal(q.read(got), wanted, [](double a, double b) { return a == b || (a != a && b != b); })) return;
  std::printf("differs from NumPy: %s\\n", what);
  ++failures;
}
int main() {
  queue q;
"""


def braced(values):
    return "{" + ", ".join(str(v) for v in np.ravel(values).tolist()).replace("nan", "NAN").replace("inf", "INFINITY") + "}"


def extent():
    return int(random.choice([1, 2, 3, 8, 13, 40]))


class Case:
    """Each method gives an expression as C++ and its value."""

    def __init__(self):
        self.declarations = []

    def array(self, values, element):
        name = f"a{len(self.declarations)}"
        self.declarations.append(f"const auto {name} = given<{element}>(q, {braced(values.shape)}, {braced(values)});")
        return name, values

    def leaf(self, shape):
        values = random.integers(-3, 4, shape).astype(float)
        if random.random() < 0.15:
            values.flat[random.integers(values.size)] = random.choice([np.nan, np.inf, -np.inf])
        return self.array(values, "float")

    def grow(self, text, x):
        axis = int(random.integers(-x.ndim, x.ndim))
        op, combine = [("plus", np.sum), ("maximum", np.max), ("minimum", np.min)][random.integers(3)]
        match random.integers(8):
            case 0:
                other, y = self.leaf([n if random.random() < 0.6 else 1 for n in x.shape[axis:]])
                return f"({text} * {other} + 1.0f)", x * y + 1
            case 1:
                return f"reduce({text}, {op}{{}}, along{{{axis}}})", combine(x, axis, keepdims=True)
            case 2:
                return f"({text} - reduce({text}, {op}{{}}, along{{-1}}))", x - combine(x, -1, keepdims=True)
            case 3:
                other, y = self.leaf([x.shape[-1], extent()] if random.random() < 0.8 or x.ndim == 1 else [x.shape[-1]])
                return f"matmul({text}, {other})", x @ y
            case 4:
                other, y = self.array(random.integers(-x.shape[axis], x.shape[axis], [extent() for _ in range(1 + (x.ndim < 3))]), "int")
                return f"take({text}, {other}, along{{{axis}}})", np.take(x, y, axis)
            case 5:
                return f"transposed({text}, {axis}, -1)", np.swapaxes(x, axis, -1)
            case 6:
                parts = [f"between{{{n - 1}, -1, -2}}" if d == axis % x.ndim else "all" for d, n in enumerate(x.shape)]
                return f"{text}.slice({', '.join(parts)})", np.take(x, range(x.shape[axis] - 1, -1, -2), axis)
        return f"reshaped({text}, {{-1, {x.shape[axis]}}})", x.reshape(-1, x.shape[axis])

    def code(self):
        text, x = self.leaf([extent() for _ in range(random.integers(1, 4))])
        for _ in range(4):
            longer, y = self.grow(text, x)
            if y.size < 5000 and np.abs(y[np.isfinite(y)]).sum() < 2**20:
                text, x = longer, y
        axis = int(random.integers(x.ndim))
        call, element, result = [
            (f"assign(out, {text})", "float", x),
            (f"assign(out, {text})", "float", x),
            (f"sort(out, {text}, along{{{axis}}})", "float", np.sort(x, axis, kind="stable")),
            (f"argsort(out, {text}, along{{{axis}}})", "std::int64_t", np.argsort(x, axis, kind="stable")),
            (f"inclusive_scan(out, {text}, plus{{}}, along{{{axis}}})", "float", np.cumsum(x, axis)),
        ][random.integers(5)]
        out = f"const ndarray<{element}, {x.ndim}> out{{q, {braced(x.shape)}}};"
        return "\n".join(["{", *self.declarations, out, f"q.{call};", f'expect(q, out, {braced(result.astype(float))}, "{call}");', "}\n"])


with tempfile.TemporaryDirectory() as folder:
    program = Path(folder, "program")
    program.with_suffix(".cpp").write_text(PROLOGUE + "".join(Case().code() for _ in range(int(sys.argv[2]))) + "return failures != 0;\n}\n")
    subprocess.run([sys.argv[3], "-std=c++20", f"-I{ROOT}/include", program.with_suffix(".cpp"), "-o", program, *sys.argv[4:]], check=True)
    sys.exit(subprocess.run(program, check=False).returncode)
