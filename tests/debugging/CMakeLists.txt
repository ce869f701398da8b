# These make contexts of their own, so they need no variable but KERJIT_DEVICE.
kerjit_test_program(debugging_tests .)
find_package(nlohmann_json 3 REQUIRED)
target_link_libraries(debugging_tests PRIVATE nlohmann_json::nlohmann_json)

if(KERJIT_CPU)
  add_test(NAME debugging.cpu COMMAND debugging_tests)
  set_tests_properties(debugging.cpu PROPERTIES ENVIRONMENT KERJIT_DEVICE=cpu)
endif()

if(KERJIT_CUDA)
  kerjit_add_cuda_test(debugging.cuda debugging_tests)
endif()
