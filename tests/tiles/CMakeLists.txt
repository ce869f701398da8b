# Tile kernels, on the device and in an emulator of the GPU. --gtest_also_run_disabled_tests emulates more GPUs.
kerjit_test_program(tile_tests ${CMAKE_CURRENT_SOURCE_DIR} emulator)
set_source_files_properties(emulator/engines.cpp emulator/machine.cpp PROPERTIES COMPILE_OPTIONS -O1
                            SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)

if(KERJIT_CPU)
  add_test(NAME tiles.cpu COMMAND tile_tests --gtest_filter=-emulated/*)
  add_test(NAME tiles.sm_80 COMMAND tile_tests --gtest_filter=emulated/*/sm_80)
  add_test(NAME tiles.sm_90 COMMAND tile_tests --gtest_filter=emulated/*/sm_90)
  set_tests_properties(tiles.cpu tiles.sm_80 tiles.sm_90 PROPERTIES COST 60 ENVIRONMENT KERJIT_DEVICE=cpu)
  add_test(NAME tiles.checked COMMAND tile_tests --gtest_filter=-emulated/*)
  set_tests_properties(tiles.checked PROPERTIES ENVIRONMENT "KERJIT_DEVICE=cpu;KERJIT_CHECK=1;KERJIT_CPU_ISA=avx2")
endif()

if(KERJIT_CUDA)
  target_link_libraries(tile_tests PRIVATE kerjit_cuda_headers)
  kerjit_add_cuda_test(tiles.cuda tile_tests --gtest_filter=-emulated/*)
  kerjit_add_cuda_test(tiles.portable.cuda tile_tests --gtest_filter=-emulated/*)
  set_property(TEST tiles.portable.cuda APPEND PROPERTY ENVIRONMENT KERJIT_DISABLE_PASSES=use_warpgroups,use_tensor_copies)
endif()
