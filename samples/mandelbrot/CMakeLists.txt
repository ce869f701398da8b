find_package(PNG REQUIRED)
kerjit_add_sample(mandelbrot main.cpp)
target_link_libraries(mandelbrot PRIVATE PNG::PNG)
