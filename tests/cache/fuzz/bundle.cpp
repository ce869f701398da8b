#include "tests/cache/fuzz/exercise.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  kerjit::cache_test::exercise_reader(kerjit::jit::cache::decode_bundle, {data, size});
  return 0;
}
