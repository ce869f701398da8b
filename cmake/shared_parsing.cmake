# Parsing and instantiating the same headers again and again is over half of a clean build.

if(KERJIT_UNITY)
  foreach(target kerjit kerjit_llvm kerjit-cache behaviour_tests unit_tests system_tests debugging_tests cache_tests tile_tests)
    if(TARGET ${target})
      # Each test file has the namespace KJ_THIS_FILE, which keeps its names from those of the next.
      set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_UNIQUE_ID KJ_THIS_FILE)
      # These would be about one file's names in the next. The lint looks for shadows file by file.
      target_compile_options(${target} PRIVATE -Wno-shadow $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    endif()
  endforeach()
endif()

# A compiler cache does better than precompiled headers, and cannot cache them.
if(CMAKE_CXX_COMPILER_LAUNCHER)
  return()
endif()

function(kerjit_precompile target)
  if(TARGET ${target})
    target_precompile_headers(${target} PRIVATE <algorithm> <filesystem> <functional> <map> <memory> <mutex>
                              <optional> <ranges> <span> <string> <unordered_map> <vector> ${ARGN})
  endif()
endfunction()

kerjit_precompile(kerjit <fmt/format.h>)
if(NOT KERJIT_UNITY) # These are then one or two files each.
  kerjit_precompile(kerjit_llvm <llvm/IR/IRBuilder.h> <llvm/IR/Module.h>)
  kerjit_precompile(kerjit-cache <nlohmann/json.hpp>)
  kerjit_precompile(cache_tests <gmock/gmock.h>)
endif()
kerjit_precompile(behaviour_tests <gtest/gtest.h> <kerjit/kerjit.hpp>)
foreach(program unit_tests system_tests debugging_tests tile_tests)
  if(TARGET ${program})
    target_precompile_headers(${program} REUSE_FROM behaviour_tests)
  endif()
endforeach()

get_property(samples GLOBAL PROPERTY KERJIT_PLAIN_SAMPLES)
if(samples)
  list(POP_FRONT samples first)
  target_precompile_headers(${first} PRIVATE <kerjit/kerjit.hpp> <cstdio> <vector>)
  foreach(sample ${samples})
    target_precompile_headers(${sample} REUSE_FROM ${first})
  endforeach()
endif()
