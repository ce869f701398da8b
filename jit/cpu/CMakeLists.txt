# Debian keeps each LLVM under its own prefix. Take the newest.
file(GLOB llvm_prefixes /usr/lib/llvm-*)
list(SORT llvm_prefixes COMPARE NATURAL ORDER DESCENDING)
find_package(LLVM CONFIG REQUIRED HINTS ${llvm_prefixes})
if(LLVM_VERSION_MAJOR LESS 19)
  message(FATAL_ERROR "The CPU back end needs LLVM 19 or newer, and ${LLVM_DIR} holds ${LLVM_PACKAGE_VERSION}. "
                      "Set LLVM_DIR, or KERJIT_CPU=OFF.")
endif()
find_library(KERJIT_SLEEF_LIBRARY sleef REQUIRED)
llvm_map_components_to_libnames(llvm_libraries analysis linker orcjit passes x86codegen)

add_library(kerjit_llvm MODULE)
kerjit_internal_target(kerjit_llvm)
kerjit_add_sources(kerjit_llvm llvm llvm/operations)
target_include_directories(kerjit_llvm SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# Only generated code calls SLEEF, so the linker must be told to keep it.
target_link_libraries(kerjit_llvm PRIVATE kerjit -Wl,--no-as-needed ${KERJIT_SLEEF_LIBRARY} -Wl,--as-needed
                                          ${llvm_libraries} ${CMAKE_DL_LIBS})
target_link_options(kerjit_llvm PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/llvm/exports.map LINKER:--gc-sections LINKER:-z,defs)
set_target_properties(kerjit_llvm PROPERTIES
  OUTPUT_NAME kerjit-llvm-${PROJECT_VERSION} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  INSTALL_RPATH $ORIGIN)

kerjit_add_sources(kerjit .)
set_property(SOURCE compiler.cpp TARGET_DIRECTORY kerjit PROPERTY COMPILE_DEFINITIONS
  KJ_LLVM_MODULE="libkerjit-llvm-${PROJECT_VERSION}.so" KJ_LLVM_VERSION="${LLVM_PACKAGE_VERSION}")
