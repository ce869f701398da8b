kerjit_add_benchmark(algorithms_tuning tuning.cpp)

if(KERJIT_CUDA)
  kerjit_add_benchmark(algorithms_gpu gpu.cpp cub_peer.cu)
  target_link_libraries(algorithms_gpu PRIVATE CUDA::cudart_static)
  configure_file(python_peers.py ${PROJECT_BINARY_DIR}/bench/bin/python_peers.py COPYONLY)
endif()

if(KERJIT_CPU)
  kerjit_add_benchmark(algorithms_cpu cpu.cpp)
  kerjit_add_openmp_peer(algorithms_cpu openmp_peer.cpp)
endif()
