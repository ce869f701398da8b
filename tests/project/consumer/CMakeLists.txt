# A user's project. consume.sh copies it out of the checkout, with samples/saxpy.cpp.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(kerjit GIT_REPOSITORY ${GIT_URL} GIT_TAG ${GIT_TAG})
  FetchContent_MakeAvailable(kerjit)
else()
  find_package(kerjit 0.1 REQUIRED) # As the first release's manual has it.
endif()

add_executable(saxpy saxpy.cpp)
target_link_libraries(saxpy PRIVATE kerjit::kerjit)
