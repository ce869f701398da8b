"""Times CuPy, PyTorch and torch.compile on the workloads of gpu.cpp, which runs this and reads its output.

Each line is a case, a peer and seconds per call, separated by tabs. One process for each workload compiles
beside the others; then they take turns on the GPU.
"""
import multiprocessing
import statistics
import sys
import time

WORKLOADS = [(log2, aligned) for log2 in (12, 20, 28) for aligned in (True, False)]


def per_call(call, wait, calls):
    samples = []
    for _ in range(16):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        samples.append((time.perf_counter() - start) / calls)
    return statistics.median(samples[1:])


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
    return torch.cuda.synchronize, [
        ("expression", "CuPy", lambda: expression(cupy.sin, *arrays)),
        ("expression", "PyTorch", lambda: expression(torch.sin, *tensors)),
        ("expression", "torch.compile", lambda: compiled_expression(*tensors)),
        ("transpose", "PyTorch", lambda: transpose(matrix)),
        ("transpose", "torch.compile", lambda: compiled_transpose(matrix)),
    ]


def measure(log2, aligned, all_compiled, turn):
    try:
        wait, cases = cases_of(log2, aligned)
        for _, _, call in cases:
            call()
        wait()
    except BaseException:
        all_compiled.abort()
        raise
    all_compiled.wait()
    with turn:
        for what, peer, call in cases:
            seconds = per_call(call, wait, 4 if log2 > 24 else 200)
            print(f"{what}, 2^{log2}, {'aligned' if aligned else 'unaligned'}\t{peer}\t{seconds}", flush=True)
    all_compiled.wait()


if __name__ == "__main__":
    spawn = multiprocessing.get_context("spawn")
    shared = (spawn.Barrier(len(WORKLOADS)), spawn.Lock())
    workers = [spawn.Process(target=measure, args=workload + shared) for workload in WORKLOADS]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.exit(any(worker.exitcode for worker in workers))
