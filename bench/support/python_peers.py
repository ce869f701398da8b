"""Times Python libraries on the GPU for a benchmark, which reads the output.

Each line is a case, a peer and seconds per call, separated by tabs. One process for each workload compiles
beside the others; then they take turns on the GPU.
"""
import multiprocessing
import statistics
import sys
import time


def per_call(call, calls):
    import torch

    samples = []
    for _ in range(16):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        torch.cuda.synchronize()
        samples.append((time.perf_counter() - start) / calls)
    return statistics.median(samples[1:])


def in_a_rested_graph(call):
    """As bench/tiles times its own side: graphs of about 2 ms, each after 6 ms of rest."""
    import torch

    def seconds(calls, rounds):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(calls):
                call()
        samples = []
        for _ in range(rounds + 1):
            time.sleep(0.006)
            start = time.perf_counter()
            graph.replay()
            torch.cuda.synchronize()
            samples.append((time.perf_counter() - start) / calls)
        return statistics.median(samples[1:])

    return seconds(max(int(0.002 / seconds(3, 1)), 1), 7)


def measure(cases_of, workload, all_compiled, turn):
    try:
        calls, cases = cases_of(*workload)
        for _, _, call in cases:
            per_call(call, 1)
    except BaseException:
        all_compiled.abort()
        raise
    all_compiled.wait()
    with turn:
        best = {}
        for name, peer, call in cases:
            seconds = per_call(call, calls) if calls else in_a_rested_graph(call)
            best[name, peer] = min(seconds, best.get((name, peer), float("inf")))
        for (name, peer), seconds in best.items():
            print(f"{name}\t{peer}\t{seconds}", flush=True)
    all_compiled.wait()


def run(cases_of, workloads):
    """`cases_of(*workload)` gives the calls to time in a row, or None for a graph, and a list of (case, peer, call).

    Of several calls for one case and peer, the fastest counts.
    """
    spawn = multiprocessing.get_context("spawn")
    shared = (spawn.Barrier(len(workloads)), spawn.Lock())
    workers = [spawn.Process(target=measure, args=(cases_of, workload, *shared)) for workload in workloads]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.exit(any(worker.exitcode for worker in workers))
