kerjit_add_sources(kerjit . analysis passes cache)

if(KERJIT_CUDA)
  kerjit_add_sources(kerjit cuda)
  target_link_libraries(kerjit PRIVATE $<BUILD_INTERFACE:kerjit_cuda_headers>)
endif()
