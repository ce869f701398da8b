// on_cuda PROGRAM [ARGUMENT...]: runs the program with KERJIT_DEVICE naming a GPU, or reports a skip.
#include <kerjit/error.hpp>
#include <kerjit/runtime/device.hpp>

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "support/settings.hpp"

int main(int /*argc*/, char** argv) {
  constexpr int skipped = 77;
  if (!kerjit::support::environment_variable("KERJIT_DEVICE").starts_with("cuda")) {
    try {
      [[maybe_unused]] const kerjit::device gpu{"cuda"};
    } catch (const kerjit::error& absence) {
      std::puts(absence.what());
      return skipped;
    }
    setenv("KERJIT_DEVICE", "cuda", 1);  // NOLINT(concurrency-mt-unsafe)
  }
  execv(argv[1], argv + 1);
  std::perror(argv[1]);
  return EXIT_FAILURE;
}
