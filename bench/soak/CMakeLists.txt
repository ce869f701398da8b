kerjit_add_benchmark(soak soak.cpp gauge.cpp)
target_link_libraries(soak PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
