find_package(PNG REQUIRED)
kerjit_add_sample(wave wave.cpp)
target_link_libraries(wave PRIVATE PNG::PNG)
