#include "bench/applications/applications.hpp"

int main(int argc, char** argv) {
  return kerjit::bench::run("Applications", argc, argv, [](kerjit::bench::report& results) {
    const kerjit::device gpu = results.open("cuda");
    transformer_decode(results, gpu);
    softmax_rows(results, gpu);
    conjugate_gradient(results, gpu);
  });
}
