set(KERJIT_FUZZ_SECONDS 60 CACHE STRING "How long each fuzzer runs")

# The readers alone, which build in a fraction of the library's time.
add_library(kerjit_readers STATIC)
kerjit_add_sources(kerjit_readers ${PROJECT_SOURCE_DIR}/dsl/ir)
foreach(source dsl/half jit/cache/digest jit/cache/encoding jit/cache/ir_encoding jit/cache/program
               support/words)
  target_sources(kerjit_readers PRIVATE ${PROJECT_SOURCE_DIR}/${source}.cpp)
endforeach()
kerjit_internal_target(kerjit_readers)
target_include_directories(kerjit_readers PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_features(kerjit_readers PUBLIC cxx_std_20)
target_link_libraries(kerjit_readers PUBLIC fmt::fmt)

add_custom_target(fuzzers)
set(entry_seeds ../fixtures)
set(bundle_seeds ../fixtures)
set(ir_seeds ir_seeds)
foreach(reader entry bundle ir)
  add_executable(fuzz_${reader} ${reader}.cpp)
  kerjit_internal_target(fuzz_${reader})
  target_link_libraries(fuzz_${reader} PRIVATE kerjit_readers -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${reader})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${reader}_corpus)
  add_test(NAME fuzz.${reader}
           COMMAND fuzz_${reader} -max_total_time=${KERJIT_FUZZ_SECONDS} -malloc_limit_mb=16 -rss_limit_mb=1024
                   -timeout=5 ${reader}_corpus ${CMAKE_CURRENT_SOURCE_DIR}/${${reader}_seeds})
  set_tests_properties(fuzz.${reader} PROPERTIES LABELS fuzz)
endforeach()
