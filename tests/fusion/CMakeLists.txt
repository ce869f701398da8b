# Fused launches, and loops on the device.
kerjit_test_program(fusion_tests ${CMAKE_CURRENT_SOURCE_DIR})

if(KERJIT_CPU)
  add_test(NAME fusion.cpu COMMAND fusion_tests)
  set_tests_properties(fusion.cpu PROPERTIES ENVIRONMENT KERJIT_DEVICE=cpu)
  add_test(NAME fusion.checked_loops COMMAND fusion_tests --gtest_filter=loops.*-*does_not_block)
  set_tests_properties(fusion.checked_loops PROPERTIES ENVIRONMENT "KERJIT_DEVICE=cpu;KERJIT_CHECK=1")
endif()

if(KERJIT_CUDA)
  kerjit_add_cuda_test(fusion.cuda fusion_tests)
endif()
