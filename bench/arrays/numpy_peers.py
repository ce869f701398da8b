"""NumPy's fastest sorts, which are not stable, on the cases of arrays_cpu. Each line is a case, a peer and seconds."""
import timeit

import numpy as np

for shape in (1, 1 << 10), (1, 1 << 16), (1, 1 << 20), (1, 1 << 24), (4096, 1000), (65536, 64):
    x = np.random.default_rng(1).standard_normal(shape, np.float32)
    for call in np.sort, np.argsort:
        seconds = min(timeit.repeat(lambda: call(x), number=1, repeat=7 if x.size < 1 << 22 else 3))
        print(f"{call.__name__}, {shape[0]} x {shape[1]}\tNumPy {np.__version__}\t{seconds}")
