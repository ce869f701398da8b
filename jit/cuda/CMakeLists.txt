kerjit_add_sources(kerjit .)
target_link_libraries(kerjit PRIVATE $<BUILD_INTERFACE:kerjit_cuda_headers>)
cmake_path(GET KERJIT_CUDA_INCLUDE_DIR PARENT_PATH cuda_root)
set_property(SOURCE nvrtc_search.cpp TARGET_DIRECTORY kerjit
             PROPERTY COMPILE_DEFINITIONS KJ_CUDA_ROOT="${cuda_root}")
