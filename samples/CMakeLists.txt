# Every sample checks its own result. The programs go into samples/ of the build folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/samples)
add_custom_target(samples)

# kerjit_sample_program(NAME SOURCE...): the program alone, for a sample that adds its own tests.
function(kerjit_sample_program name)
  add_executable(${name} ${ARGN})
  kerjit_warnings(${name})
  target_link_libraries(${name} PRIVATE kerjit::kerjit)
  add_dependencies(samples ${name})
endfunction()

# kerjit_add_sample(NAME SOURCE...): the program, and its tests on the CPU, in the checked mode and on the GPU.
function(kerjit_add_sample name)
  kerjit_sample_program(${name} ${ARGN})
  if(KERJIT_CPU)
    add_test(NAME sample.${name}.cpu COMMAND ${name})
    set_tests_properties(sample.${name}.cpu PROPERTIES
      ENVIRONMENT "KERJIT_DEVICE=cpu;KERJIT_CACHE_DIR=${PROJECT_BINARY_DIR}/sample-caches/${name}")
    add_test(NAME sample.${name}.checked COMMAND ${name})
    set_tests_properties(sample.${name}.checked PROPERTIES
      ENVIRONMENT "KERJIT_DEVICE=cpu;KERJIT_CHECK=1;KERJIT_CACHE=off")
  endif()
  if(KERJIT_CUDA)
    kerjit_add_cuda_test(sample.${name}.cuda ${name})
  endif()
endfunction()

# Makes a sample of each .cpp file in this folder.
function(kerjit_add_samples)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  foreach(source ${sources})
    cmake_path(GET source STEM name)
    kerjit_add_sample(${name} ${source})
    set_property(GLOBAL APPEND PROPERTY KERJIT_PLAIN_SAMPLES ${name}) # They share a precompiled header.
  endforeach()
endfunction()

kerjit_add_samples()
kerjit_add_suites()
