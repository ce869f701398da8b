# Settings that the project's own targets share.

function(kerjit_warnings target)
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow $<$<BOOL:${KERJIT_WERROR}>:-Werror>>)
endfunction()

# A target that may include the headers under dsl/, jit/ and runtime/.
function(kerjit_internal_target target)
  kerjit_warnings(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE
    KJ_WITH_CUDA=$<BOOL:${KERJIT_CUDA}> KJ_WITH_CPU=$<BOOL:${KERJIT_CPU}>)
endfunction()

# Adds the .cpp files of each directory, without its subdirectories.
function(kerjit_add_sources target)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  target_sources(${target} PRIVATE ${sources})
endfunction()
