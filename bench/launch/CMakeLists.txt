if(KERJIT_CUDA)
  kerjit_add_benchmark(bench_launch launch.cpp peer.cu)
  target_link_libraries(bench_launch PRIVATE kerjit_bench_cuda)
endif()
