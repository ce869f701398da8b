kerjit_add_sample(nbody main.cpp)
