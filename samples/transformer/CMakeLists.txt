kerjit_add_sample(transformer main.cpp)
if(KERJIT_CUDA)
  kerjit_add_cuda_test(sample.transformer.large.cuda transformer large)
endif()
