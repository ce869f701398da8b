kerjit_add_benchmark(algorithms_tuning tuning.cpp)

if(KERJIT_CUDA)
  kerjit_add_benchmark(algorithms_gpu gpu.cpp cub_peer.cu)
  target_link_libraries(algorithms_gpu PRIVATE CUDA::cudart_static)
  kerjit_add_python_peers(array_peers.py)
  kerjit_add_benchmark(algorithms_gpu_shapes gpu_shapes.cpp)
  kerjit_add_python_peers(shape_peers.py)
endif()

if(KERJIT_CPU)
  kerjit_add_benchmark(algorithms_cpu cpu.cpp)
  kerjit_add_openmp_peer(algorithms_cpu openmp_peer.cpp)
endif()
