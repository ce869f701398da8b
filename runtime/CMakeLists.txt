kerjit_add_sources(kerjit backend profiling device memory launch queue transfer)

find_path(KERJIT_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
target_include_directories(kerjit SYSTEM PRIVATE ${KERJIT_DLPACK_INCLUDE_DIR})

if(KERJIT_CUDA)
  kerjit_add_sources(kerjit cuda)
endif()

if(KERJIT_CPU)
  kerjit_add_sources(kerjit cpu cpu/checks)
endif()
