add_executable(cublas_block cublas_block.cpp)
kerjit_warnings(cublas_block)
target_link_libraries(cublas_block PRIVATE kerjit::kerjit CUDA::cublas CUDA::cudart)
kerjit_add_cuda_test(sample.cublas_block.cuda cublas_block)
