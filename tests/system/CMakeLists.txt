# Tests that run on a real device and also reach behind the public interface.
kerjit_test_program(system_tests .)

if(KERJIT_CPU)
  add_test(NAME system.cpu COMMAND system_tests)
  set_tests_properties(system.cpu PROPERTIES ENVIRONMENT KERJIT_DEVICE=cpu)
endif()

if(KERJIT_CUDA)
  kerjit_add_sources(system_tests cuda)
  target_link_libraries(system_tests PRIVATE kerjit_cuda_headers)
  kerjit_add_cuda_test(system.cuda system_tests)
endif()
