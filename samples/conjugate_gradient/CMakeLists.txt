kerjit_add_sample(conjugate_gradient main.cpp)
