if(NOT KERJIT_CPU)
  return()
endif()

find_package(OpenCL REQUIRED)

# Intel's runtime shows no device in a process that has loaded the system's libstdc++.
add_executable(opencl_peer opencl_peer.cpp)
kerjit_internal_target(opencl_peer)
target_compile_features(opencl_peer PRIVATE cxx_std_20)
target_compile_definitions(opencl_peer PRIVATE KJ_KERNEL_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(opencl_peer PRIVATE OpenCL::OpenCL -static-libstdc++ -static-libgcc)

kerjit_add_benchmark(cpu_suite suite.cpp kernels.cpp peer_process.cpp)
target_compile_definitions(cpu_suite PRIVATE
  KJ_PEER_PROGRAM="$<TARGET_FILE:opencl_peer>" KJ_DEFAULT_PEERS="${PROJECT_SOURCE_DIR}/.cache")
add_dependencies(cpu_suite opencl_peer)

kerjit_add_benchmark(cpu_babelstream babelstream.cpp)
kerjit_add_openmp_peer(cpu_babelstream openmp_stream.cpp)

kerjit_add_benchmark(cpu_runtime runtime.cpp)
kerjit_add_openmp_peer(cpu_runtime openmp_runtime.cpp)

find_package(TBB REQUIRED)
kerjit_add_benchmark(cpu_pool pool.cpp)
target_link_libraries(cpu_pool PRIVATE TBB::tbb)

kerjit_add_benchmark(cpu_grid_stride grid_stride.cpp)
