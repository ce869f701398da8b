find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(user_program user_program.cpp)
kerjit_warnings(user_program)
target_link_libraries(user_program PRIVATE kerjit)

add_executable(cache_tests cache_fixture.cpp file_faults.cpp disk_test.cpp engine_test.cpp format_test.cpp
               process_test.cpp tool_test.cpp ${PROJECT_SOURCE_DIR}/tools/kerjit-cache/line_diff.cpp)
kerjit_internal_target(cache_tests)
target_compile_options(cache_tests PRIVATE -O0)
target_compile_definitions(cache_tests PRIVATE KJ_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
  KJ_PROGRAM_PATH="$<TARGET_FILE_DIR:kerjit-cache>:$<TARGET_FILE_DIR:user_program>")
target_link_libraries(cache_tests PRIVATE kerjit fmt::fmt nlohmann_json::nlohmann_json GTest::gmock_main)
add_dependencies(cache_tests kerjit-cache user_program)
add_test(NAME cache COMMAND cache_tests)

if(KERJIT_FUZZERS)
  add_subdirectory(fuzz)
endif()
