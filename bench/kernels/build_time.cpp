// How long the user's own compiler takes over one small program.
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "bench/support/report.hpp"

namespace bench = kerjit::bench;

namespace {

bench::trial compiling(std::string_view compiler, std::string_view file) {
  const std::filesystem::path object = std::filesystem::temp_directory_path() / "kerjit-build-time.o";
  const std::string command = fmt::format("{0} -O2 -I'{1}/include' -c '{1}/{2}' -o '{3}'", compiler,
                                          KJ_SOURCE_DIR, file, object.string());
  return bench::timed([=] {
    // NOLINTNEXTLINE(cert-env33-c,concurrency-mt-unsafe)
    if (std::system(command.c_str()) != 0) throw std::runtime_error{"failed: " + command};
    std::filesystem::remove(object);
  });
}

}  // namespace

int main(int argc, char** argv) {
  bench::report table{"Build time", "this host", argc, argv};
  if (table.wants("compiling saxpy.cpp")) {
    const auto seconds =
        bench::median_seconds({compiling("'" KJ_CXX "' -std=c++20", "samples/saxpy.cpp"),
                               compiling("'" KJ_NVCC "' -arch=sm_90", "bench/kernels/thrust_saxpy.cu")},
                              3);
    table.add({"compiling saxpy.cpp", "nvcc, Thrust", seconds[0], seconds[1], 6});
  }
  return table.finish();
}
