#include <cstdio>
#include <string_view>

#include "bench/applications/applications.hpp"

int main(int argc, char** argv) {
  if (argc == 3 && argv[1] == std::string_view{"--first-token"}) {
    std::printf("%g\n", kerjit::bench::seconds_to_first_token(argv[2]));
    return 0;
  }
  return kerjit::bench::run("Applications", argc, argv, [](kerjit::bench::report& results) {
    const kerjit::device gpu = results.open("cuda");
    transformer_decode(results, gpu);
    llama_models(results, gpu);
    softmax_rows(results, gpu);
    conjugate_gradient(results, gpu);
  });
}
