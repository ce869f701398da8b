# Products, gathers, sorts and rows. On the CPU, they also run in the layouts that they take on a GPU.
kerjit_test_program(array_tests ${CMAKE_CURRENT_SOURCE_DIR})

if(KERJIT_CPU)
  add_test(NAME arrays.cpu COMMAND array_tests --gtest_filter=-as_on_a_gpu/*)
  add_test(NAME arrays.gpu_layouts COMMAND array_tests --gtest_filter=as_on_a_gpu/*)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
  find_program(KERJIT_PYTHON_WITH_NUMPY python3 HINTS /usr/bin REQUIRED) # The system's, for which ./dev installs NumPy.
  add_test(NAME arrays.like_numpy COMMAND ${KERJIT_PYTHON_WITH_NUMPY} ${CMAKE_CURRENT_SOURCE_DIR}/like_numpy.py 1 30 ${CMAKE_CXX_COMPILER}
           ${flags} -idirafter ${Boost_INCLUDE_DIRS} $<TARGET_FILE:kerjit> -Wl,-rpath,$<TARGET_FILE_DIR:kerjit>)
  set_tests_properties(arrays.like_numpy PROPERTIES ENVIRONMENT "KERJIT_DEVICE=cpu;KERJIT_CACHE=off")
  set_tests_properties(arrays.cpu arrays.gpu_layouts PROPERTIES COST 50 ENVIRONMENT KERJIT_DEVICE=cpu)
endif()

if(KERJIT_CUDA)
  kerjit_add_cuda_test(arrays.cuda array_tests --gtest_filter=-as_on_a_gpu/*)
endif()
