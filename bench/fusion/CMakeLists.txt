if(KERJIT_CUDA)
  kerjit_add_benchmark(fusion_gpu gpu.cpp peer.cu)
  target_link_libraries(fusion_gpu PRIVATE kerjit_bench_cuda)
  kerjit_add_python_peers(adam_peer.py)
endif()

if(KERJIT_CPU)
  kerjit_add_benchmark(fusion_cpu cpu.cpp)
endif()
