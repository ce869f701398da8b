if(KERJIT_CUDA)
  kerjit_add_benchmark(bench_kernels main.cpp streaming.cpp tiled.cpp inference.cpp simulations.cpp peer.cu)
  target_link_libraries(bench_kernels PRIVATE CUDA::cudart_static)

  kerjit_add_benchmark(bench_program_size program_size.cpp)

  kerjit_add_benchmark(bench_build_time build_time.cpp)
  target_compile_definitions(bench_build_time PRIVATE
    KJ_SOURCE_DIR="${PROJECT_SOURCE_DIR}" KJ_CXX="${CMAKE_CXX_COMPILER}" KJ_NVCC="${CMAKE_CUDA_COMPILER}")
endif()
