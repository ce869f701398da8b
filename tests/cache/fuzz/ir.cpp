#include "tests/cache/fuzz/exercise_text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  kerjit::cache_test::exercise_parser({data, size});
  return 0;
}
