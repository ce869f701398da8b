# Each program prints a table, writes it as JSON with --json FILE, and runs the cases that --filter TEXT names.
# run.py runs them all.
find_package(nlohmann_json 3 REQUIRED)

add_library(kerjit_bench_support OBJECT)
kerjit_add_sources(kerjit_bench_support support)
kerjit_internal_target(kerjit_bench_support)
target_link_libraries(kerjit_bench_support PUBLIC kerjit::kerjit fmt::fmt PRIVATE nlohmann_json::nlohmann_json)

function(kerjit_add_benchmark target)
  add_executable(${target} ${ARGN})
  kerjit_internal_target(${target})
  target_link_libraries(${target} PRIVATE kerjit_bench_support)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
endfunction()

# Adds a peer's source, which uses OpenMP and the host's own instruction set.
set(KERJIT_OPENMP_ARCH native CACHE STRING "The -march of the OpenMP peers")
function(kerjit_add_openmp_peer target source)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES
    COMPILE_OPTIONS "-O3;-march=${KERJIT_OPENMP_ARCH};-mprefer-vector-width=512")
  target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
endfunction()

function(kerjit_add_python_peers script)
  foreach(file ${script} ${PROJECT_SOURCE_DIR}/bench/support/python_peers.py)
    cmake_path(GET file FILENAME name)
    configure_file(${file} ${PROJECT_BINARY_DIR}/bench/bin/${name} COPYONLY)
  endforeach()
endfunction()

# The GPU's peers are hand-written CUDA, built by nvcc.
if(KERJIT_CUDA)
  find_package(CUDAToolkit)
endif()
if(NOT CUDAToolkit_FOUND)
  message(WARNING "THE GPU BENCHMARKS ARE LEFT OUT: they need the CUDA back end and the toolkit's nvcc.")
  set(KERJIT_CUDA OFF) # For the suites below.
else()
  set(CMAKE_CUDA_ARCHITECTURES "80;90" CACHE STRING "What the benchmarks' CUDA peers are built for")
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 17)
  add_library(kerjit_bench_cuda STATIC support/cuda_stream.cu)
  kerjit_internal_target(kerjit_bench_cuda)
  target_link_libraries(kerjit_bench_cuda PUBLIC CUDA::cudart_static)
endif()

kerjit_add_suites()
