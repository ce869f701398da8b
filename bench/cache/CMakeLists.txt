kerjit_add_benchmark(cache_lookup lookup.cpp)
target_compile_definitions(cache_lookup PRIVATE KJ_TOOL="$<TARGET_FILE:kerjit-cache>")
add_dependencies(cache_lookup kerjit-cache)

if(KERJIT_CUDA)
  kerjit_add_benchmark(cache_first_run first_run.cpp)
  configure_file(first_run_cupy.py ${PROJECT_BINARY_DIR}/bench/bin/first_run_cupy.py COPYONLY)

  kerjit_add_benchmark(cache_one_kernel one_kernel.cpp)
  target_link_libraries(cache_one_kernel PRIVATE CUDA::nvrtc ${CMAKE_DL_LIBS})
endif()
