// How long the user's own compiler takes over one small program.
#include <fmt/core.h>

#include "bench/support/process.hpp"
#include "bench/support/report.hpp"

namespace bench = kerjit::bench;

namespace {

bench::trial compiling(std::string_view compiler, std::string_view file) {
  return bench::timed([=] {
    bench::scratch folders;
    bench::output_of(fmt::format("{0} -O2 -I{1}/include -c {1}/{2} -o {3}.o", compiler,
                                 bench::shell_word(KJ_SOURCE_DIR), file,
                                 bench::shell_word(folders.new_folder())));
  });
}

void measure(bench::report& table) {
  if (!table.wants("compiling saxpy.cpp")) return;
  const auto seconds =
      bench::median_seconds({compiling("'" KJ_CXX "' -std=c++20", "samples/saxpy.cpp"),
                             compiling("'" KJ_NVCC "' -arch=sm_90", "bench/kernels/thrust_saxpy.cu")},
                            3);
  table.add({"compiling saxpy.cpp", "nvcc, Thrust", seconds[0], seconds[1], 6});
}

}  // namespace

int main(int argc, char** argv) { return bench::run("Build time", argc, argv, measure); }
