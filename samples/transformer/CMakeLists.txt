# It needs a checkpoint, so its tests are in tests/transformer.
find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
kerjit_sample_program(transformer main.cpp config.cpp safetensors.cpp)
target_link_libraries(transformer PRIVATE fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
