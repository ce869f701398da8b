if(NOT KERJIT_CPU)
  return()
endif()

find_package(OpenCL REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# Intel's runtime shows no device in a process that has loaded the system's libstdc++.
add_executable(opencl_peer opencl_peer.cpp)
kerjit_internal_target(opencl_peer)
target_compile_features(opencl_peer PRIVATE cxx_std_20)
target_compile_definitions(opencl_peer PRIVATE KJ_KERNEL_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(opencl_peer PRIVATE OpenCL::OpenCL -static-libstdc++ -static-libgcc)

kerjit_add_benchmark(cpu_suite suite.cpp kernels.cpp peer_process.cpp)
target_compile_definitions(cpu_suite PRIVATE
  KJ_PEER_PROGRAM="$<TARGET_FILE:opencl_peer>" KJ_DEFAULT_PEERS="${PROJECT_SOURCE_DIR}/.cache")
add_dependencies(cpu_suite opencl_peer kerjit_llvm)

set(KERJIT_OPENMP_ARCH native CACHE STRING "The -march of the OpenMP peer")
kerjit_add_benchmark(cpu_babelstream babelstream.cpp openmp_stream.cpp)
set_source_files_properties(openmp_stream.cpp PROPERTIES
  COMPILE_OPTIONS "-march=${KERJIT_OPENMP_ARCH};-mprefer-vector-width=512")
target_link_libraries(cpu_babelstream PRIVATE OpenMP::OpenMP_CXX)
add_dependencies(cpu_babelstream kerjit_llvm)
