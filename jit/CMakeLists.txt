kerjit_add_sources(kerjit analysis analysis/gpu variants passes/simplify passes/portable passes/gpu
                   preconditions checks passes cache engine)
find_package(nlohmann_json 3 REQUIRED)
target_link_libraries(kerjit PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(kerjit SYSTEM PRIVATE ${KERJIT_XXHASH_INCLUDE_DIR})
kerjit_add_build_id(kerjit)

if(KERJIT_CUDA)
  kerjit_add_sources(kerjit cuda)
  target_link_libraries(kerjit PRIVATE $<BUILD_INTERFACE:kerjit_cuda_headers>)
  cmake_path(GET KERJIT_CUDA_INCLUDE_DIR PARENT_PATH cuda_root)
  set_property(SOURCE cuda/nvrtc_search.cpp TARGET_DIRECTORY kerjit
               PROPERTY COMPILE_DEFINITIONS KJ_CUDA_ROOT="${cuda_root}")
endif()

if(KERJIT_CPU)
  add_subdirectory(cpu)
endif()
