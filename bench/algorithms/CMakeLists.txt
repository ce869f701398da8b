kerjit_add_benchmark(algorithms_tuning tuning.cpp)

if(KERJIT_CUDA)
  kerjit_add_benchmark(algorithms_gpu gpu.cpp cub_peer.cu)
  target_link_libraries(algorithms_gpu PRIVATE CUDA::cudart_static)
  configure_file(python_peers.py ${PROJECT_BINARY_DIR}/bench/bin/python_peers.py COPYONLY)
endif()

if(KERJIT_CPU)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  set(KERJIT_OPENMP_ARCH native CACHE STRING "The -march of the OpenMP peer")
  kerjit_add_benchmark(algorithms_cpu cpu.cpp openmp_peer.cpp)
  set_source_files_properties(openmp_peer.cpp PROPERTIES
    COMPILE_OPTIONS "-O3;-march=${KERJIT_OPENMP_ARCH};-mprefer-vector-width=512")
  target_link_libraries(algorithms_cpu PRIVATE OpenMP::OpenMP_CXX)
  add_dependencies(algorithms_cpu kerjit_llvm)
endif()
