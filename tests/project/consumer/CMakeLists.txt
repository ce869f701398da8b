cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(kerjit 0.1 REQUIRED)
add_executable(saxpy ../../../samples/saxpy.cpp)
target_link_libraries(saxpy PRIVATE kerjit::kerjit)
