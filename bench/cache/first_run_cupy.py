"""usage: first_run_cupy.py KERNELS ITEMS. Prints the seconds from source text to results with CuPy's RawKernel."""

import sys
import time

import cupy
import numpy

count, items = map(int, sys.argv[1:])
x = cupy.asarray(numpy.ones(items, numpy.float32))
y = cupy.asarray(numpy.zeros(items, numpy.float32))
cupy.cuda.Device().synchronize()
kernels = [
    cupy.RawKernel(
        f"""extern "C" __global__ void axpy{k}(float* out, const float* in, int n) {{
              int i = blockIdx.x * blockDim.x + threadIdx.x;
              if (i < n) out[i] = {k + 2}.0f * in[i] + out[i];
            }}""",
        f"axpy{k}",
    )
    for k in range(count)
]
grid, block, arguments = ((items + 255) // 256,), (256,), (y, x, numpy.int32(items))

start = time.perf_counter()
for kernel in kernels:
    kernel(grid, block, arguments)
result = y.get()
print(time.perf_counter() - start)
sys.exit(0 if (result == count * (count + 3) / 2).all() else "wrong results")
