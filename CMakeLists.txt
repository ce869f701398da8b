cmake_minimum_required(VERSION 3.22)
project(kerjit VERSION 0.2.0 DESCRIPTION "GPU and CPU kernels from C++ lambdas" LANGUAGES C CXX)

option(KERJIT_CUDA "Build the CUDA back end" ON)
string(COMPARE EQUAL "${CMAKE_SYSTEM_PROCESSOR}" x86_64 kerjit_on_x86_64)
option(KERJIT_CPU "Build the CPU back end, which needs x86-64" ${kerjit_on_x86_64})
option(KERJIT_TESTS "Build the tests and samples" ${PROJECT_IS_TOP_LEVEL})
option(KERJIT_BENCHMARKS "Build the benchmarks" OFF)
option(KERJIT_FUZZERS "Build the fuzzers, which need Clang" OFF)
option(KERJIT_UNITY "Compile each folder of the library and its tests as one file, which is faster from clean" OFF)
option(KERJIT_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(GNUInstallDirs)
include(cmake/targets.cmake)
include(cmake/dependencies.cmake)

add_library(kerjit SHARED)
kerjit_internal_target(kerjit)
target_include_directories(kerjit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(kerjit PUBLIC cxx_std_20)
target_compile_options(kerjit PRIVATE -fno-semantic-interposition -ffp-contract=off)
target_link_options(kerjit PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete) # Its threads outlive dlclose.
target_link_libraries(kerjit PUBLIC Boost::headers PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(kerjit PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_subdirectory(support)
add_subdirectory(dsl)
add_subdirectory(jit)
add_subdirectory(runtime)
add_subdirectory(algorithms)
add_subdirectory(tools/kerjit-cache)

# What programs link. The CPU back end's module links the library, so the library itself cannot depend on it.
add_library(kerjit_complete INTERFACE)
add_library(kerjit::kerjit ALIAS kerjit_complete)
target_link_libraries(kerjit_complete INTERFACE kerjit)
if(KERJIT_CPU)
  add_dependencies(kerjit_complete kerjit_llvm)
endif()

include(cmake/install.cmake)

if(KERJIT_TESTS)
  enable_testing()
  add_subdirectory(samples sample-objects) # In samples/, a folder and its program would have one name.
  add_subdirectory(tests)
endif()

if(KERJIT_BENCHMARKS)
  add_subdirectory(bench)
endif()

include(cmake/shared_parsing.cmake)
