kerjit_add_sample(softmax main.cpp)
