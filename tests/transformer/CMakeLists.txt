# The transformer sample, on tiny checkpoints that the tests write. Nothing is downloaded.
find_program(KERJIT_PYTHON_WITH_NUMPY python3 HINTS /usr/bin REQUIRED)
set(check ${KERJIT_PYTHON_WITH_NUMPY} -B ${CMAKE_CURRENT_SOURCE_DIR}/check.py $<TARGET_FILE:transformer>)
set(caches KERJIT_CACHE=on KERJIT_CACHE_DIR=${PROJECT_BINARY_DIR}/sample-caches/transformer)

if(KERJIT_CPU)
  add_test(NAME sample.transformer.cpu COMMAND ${check} Models Refusals)
  set_property(TEST sample.transformer.cpu PROPERTY ENVIRONMENT KERJIT_DEVICE=cpu OPENBLAS_NUM_THREADS=1 ${caches})
  add_test(NAME sample.transformer.checked COMMAND ${check} Brief)
  set_property(TEST sample.transformer.checked PROPERTY ENVIRONMENT KERJIT_DEVICE=cpu KERJIT_CHECK=1 KERJIT_CACHE=off)
endif()

if(KERJIT_CUDA)
  add_test(NAME sample.transformer.cuda COMMAND on_cuda ${check} Models)
  set_tests_properties(sample.transformer.cuda PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${caches}")
endif()
