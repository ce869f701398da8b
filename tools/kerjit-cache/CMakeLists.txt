find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_executable(kerjit-cache)
kerjit_internal_target(kerjit-cache)
kerjit_add_sources(kerjit-cache .)
target_link_libraries(kerjit-cache PRIVATE kerjit fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(kerjit-cache PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# The command line's parser takes a quarter longer to build at -O2, and starts no sooner.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
