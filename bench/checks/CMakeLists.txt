kerjit_add_benchmark(bench_checks main.cpp cases.cpp)
