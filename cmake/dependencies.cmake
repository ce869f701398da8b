find_package(Boost 1.74 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(Threads REQUIRED)
find_path(KERJIT_XXHASH_INCLUDE_DIR xxhash.h REQUIRED) # Used as a header; it has no CMake package.

if(KERJIT_CUDA)
  # Only headers: the driver and NVRTC are opened at run time.
  find_path(KERJIT_CUDA_INCLUDE_DIR nvrtc.h HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH /usr/local/cuda
            PATH_SUFFIXES include REQUIRED)
  add_library(kerjit_cuda_headers INTERFACE IMPORTED)
  target_include_directories(kerjit_cuda_headers INTERFACE ${KERJIT_CUDA_INCLUDE_DIR})
endif()
