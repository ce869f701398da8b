find_package(GTest REQUIRED)

# Tests are built without optimisation: their time goes into the compiler, not into running them.
function(kerjit_test_target target)
  kerjit_internal_target(${target})
  target_compile_options(${target} PRIVATE -O0 -ffp-contract=off)
  target_link_libraries(${target} PRIVATE kerjit::kerjit GTest::gtest fmt::fmt Threads::Threads)
endfunction()

add_library(kerjit_test_support OBJECT support/main.cpp support/testing.cpp)
kerjit_test_target(kerjit_test_support)

# One program for each directory, as every process that uses CUDA pays 0.3 s for a context.
function(kerjit_test_program target)
  add_executable(${target})
  kerjit_add_sources(${target} ${ARGN})
  kerjit_test_target(${target})
  target_link_libraries(${target} PRIVATE kerjit_test_support)
endfunction()

kerjit_test_program(unit_tests unit/support unit/dsl/ir unit/jit/analysis unit/jit/passes unit/runtime)
set_property(SOURCE unit/dsl/ir/text_test.cpp unit/jit/passes/before_and_after_test.cpp
             PROPERTY COMPILE_DEFINITIONS KJ_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
if(KERJIT_CUDA)
  kerjit_add_sources(unit_tests unit/jit/cuda unit/runtime/cuda unit/algorithms/cuda)
  target_link_libraries(unit_tests PRIVATE kerjit_cuda_headers ${CMAKE_DL_LIBS})
  add_library(pretended_nvrtc MODULE unit/runtime/cuda/nvrtc/pretended_nvrtc.cpp)
  kerjit_internal_target(pretended_nvrtc)
  target_compile_features(pretended_nvrtc PRIVATE cxx_std_20)
  target_link_libraries(pretended_nvrtc PRIVATE kerjit_cuda_headers)
  add_dependencies(unit_tests pretended_nvrtc)
endif()
if(KERJIT_CPU)
  kerjit_add_sources(unit_tests unit/jit/cpu unit/runtime/cpu)
endif()
add_test(NAME unit COMMAND unit_tests)

kerjit_test_program(behaviour_tests behaviour/dsl behaviour/jit behaviour/runtime behaviour/algorithms)
target_link_libraries(behaviour_tests PRIVATE ${CMAKE_DL_LIBS})

if(KERJIT_CPU)
  add_test(NAME behaviour.cpu COMMAND behaviour_tests)
  set_tests_properties(behaviour.cpu PROPERTIES FIXTURES_SETUP behaviour_caches COST 100
    ENVIRONMENT "KERJIT_DEVICE=cpu;KERJIT_TEST_CACHES=${PROJECT_BINARY_DIR}/test-caches")
  add_test(NAME behaviour.without_passes COMMAND prlimit --stack=1048576 $<TARGET_FILE:behaviour_tests>
           --gtest_filter=random_kernels.*:value_semantics.*:group_barriers.*:operators.*)
  set_tests_properties(behaviour.without_passes PROPERTIES ENVIRONMENT "KERJIT_DEVICE=cpu;KERJIT_DISABLE_PASSES=all")
  # The emulator of CUDA's code sees neither the instruction set nor the checks.
  set(run_once large_memory.*:limits.*:*.keep_their_meaning_when_lowered_for_cuda)
  add_test(NAME behaviour.avx2 COMMAND behaviour_tests --gtest_filter=-${run_once})
  set_tests_properties(behaviour.avx2 PROPERTIES ENVIRONMENT "KERJIT_DEVICE=cpu;KERJIT_CPU_ISA=avx2")
  add_test(NAME behaviour.baseline COMMAND behaviour_tests --gtest_filter=random_kernels.give_*)
  set_tests_properties(behaviour.baseline PROPERTIES
    ENVIRONMENT "KERJIT_DEVICE=cpu;KERJIT_CPU_ISA=baseline;KERJIT_TEST_SEED=1000;KERJIT_TEST_KERNELS=30")
  # No false reports. The operation table overflows and divides by zero on purpose.
  add_test(NAME behaviour.checked COMMAND behaviour_tests --gtest_filter=-${run_once}:*operation_table*)
  set_tests_properties(behaviour.checked PROPERTIES COST 90 ENVIRONMENT "KERJIT_DEVICE=cpu;KERJIT_CHECK=1;KERJIT_TEST_KERNELS=40")
endif()

if(KERJIT_CUDA)
  add_executable(on_cuda support/on_cuda.cpp)
  kerjit_test_target(on_cuda)
  kerjit_add_cuda_test(behaviour.cuda behaviour_tests)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  find_program(KERJIT_OTHER_COMPILER NAMES clang++-19)
else()
  find_program(KERJIT_OTHER_COMPILER NAMES g++)
endif()

kerjit_add_suites()
