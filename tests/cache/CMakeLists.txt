find_package(nlohmann_json REQUIRED)

add_library(file_faults OBJECT file_faults.cpp)
kerjit_test_target(file_faults)

foreach(program user_program exit_program)
  add_executable(${program} ${program}.cpp)
  kerjit_test_target(${program})
endforeach()
target_link_libraries(user_program PRIVATE file_faults)
target_link_libraries(exit_program PRIVATE ${CMAKE_DL_LIBS})

add_executable(cache_tests ahead_test.cpp cache_fixture.cpp disk_test.cpp engine_test.cpp format_test.cpp
               process_test.cpp settings_test.cpp tool_test.cpp
               ${PROJECT_SOURCE_DIR}/tools/kerjit-cache/line_diff.cpp)
set_source_files_properties(ahead_test.cpp cache_fixture.cpp disk_test.cpp engine_test.cpp format_test.cpp
                            process_test.cpp settings_test.cpp tool_test.cpp PROPERTIES UNITY_GROUP cache)
kerjit_test_target(cache_tests)
target_compile_definitions(cache_tests PRIVATE KJ_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
  KJ_PROGRAM_PATH="$<TARGET_FILE_DIR:kerjit-cache>:$<TARGET_FILE_DIR:user_program>")
target_link_libraries(cache_tests PRIVATE file_faults nlohmann_json::nlohmann_json GTest::gmock_main)
if(KERJIT_CUDA)
  target_link_libraries(cache_tests PRIVATE kerjit_cuda_headers)
endif()
add_dependencies(cache_tests kerjit-cache user_program exit_program)
add_test(NAME cache COMMAND cache_tests)
if(KERJIT_CUDA)
  kerjit_add_cuda_test(cache.cuda cache_tests --gtest_filter=processes.*)
endif()

# Without a GPU: the real NVRTC compiles every kernel that the behaviour tests ran on the CPU. The code for
# sm_90 holds all that older GPUs get, and the unit tests try each operation on each architecture.
if(KERJIT_CPU AND KERJIT_CUDA)
  add_test(NAME behaviour.compiles_for_gpus
           COMMAND kerjit-cache export test_kernels.kjb --target sm_90 --skip-unsupported
                   --dir ${PROJECT_BINARY_DIR}/test-caches/behaviour_tests)
  set_tests_properties(behaviour.compiles_for_gpus PROPERTIES FIXTURES_REQUIRED behaviour_caches COST 80)
endif()

if(KERJIT_FUZZERS)
  add_subdirectory(fuzz)
endif()
