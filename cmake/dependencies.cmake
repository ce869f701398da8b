find_package(Boost 1.74 CONFIG REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(Threads REQUIRED)
find_path(KERJIT_XXHASH_INCLUDE_DIR xxhash.h REQUIRED) # Used as a header; it has no CMake package.

if(KERJIT_CUDA)
  # Only headers: the driver and NVRTC are opened at run time.
  find_path(KERJIT_CUDA_INCLUDE_DIR nvrtc.h HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH /usr/local/cuda
            PATH_SUFFIXES include)
  if(NOT KERJIT_CUDA_INCLUDE_DIR)
    message(FATAL_ERROR "CUDA's headers were not found. Set CUDAToolkit_ROOT, use ./dev build, which fetches "
                        "them, or leave the back end out with -DKERJIT_CUDA=OFF.")
  endif()
  add_library(kerjit_cuda_headers INTERFACE IMPORTED)
  target_include_directories(kerjit_cuda_headers INTERFACE ${KERJIT_CUDA_INCLUDE_DIR})
endif()

foreach(back_end CUDA CPU)
  if(NOT KERJIT_${back_end})
    message(WARNING "THE ${back_end} BACK END IS LEFT OUT of this build (KERJIT_${back_end}=OFF).")
  endif()
endforeach()
