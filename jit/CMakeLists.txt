kerjit_add_sources(kerjit analysis analysis/gpu variants passes/simplify passes/portable passes/gpu
                   passes/tiles passes/tiles/cpu passes/tiles/gpu preconditions checks passes fusion cache engine)
find_package(nlohmann_json 3 REQUIRED)
target_link_libraries(kerjit PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(kerjit SYSTEM PRIVATE ${KERJIT_XXHASH_INCLUDE_DIR})
kerjit_add_build_id(kerjit)

# A back end that is left out keeps its back_end.cpp, so that its cache entries can still be described.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS variants/back_ends.def)
file(STRINGS variants/back_ends.def back_ends REGEX "^KJ_BACK_END")
list(TRANSFORM back_ends REPLACE "KJ_BACK_END\\((.*)\\)" "\\1")
foreach(name ${back_ends})
  string(TOUPPER KERJIT_${name} switch)
  if(${switch} OR NOT DEFINED ${switch})
    add_subdirectory(${name})
  else()
    target_sources(kerjit PRIVATE ${name}/back_end.cpp)
  endif()
endforeach()
