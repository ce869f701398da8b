// What a user is told, and is left with, when NVRTC refuses inline PTX.
#include <kerjit/dsl.hpp>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "jit/engine/engine.hpp"
#include "tests/support/testing.hpp"
#include "tests/unit/jit/cuda/lowering.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

class wrong_ptx : public testing::Test {
 protected:
  /// The message for a kernel that has `text` between two sound statements.
  std::string failure_of(std::string_view text, int arch = 90) {
    const auto kernel =
        std::make_shared<const jit::canonical_kernel>(canonical_of([&](item<1> i, span<int> out) {
          var<int> x = out[i];
          ptx("add.s32 %0, %0, 1;\nadd.s32 %0, %0, 2;", outputs{x}, inputs{});
          place = std::string{__FILE__} + ':' + std::to_string(__LINE__ + 1);
          ptx(text, outputs{x}, inputs{});
          ptx("add.s32 %0, %0, 3;", outputs{x}, inputs{});
          out[i] = x;
        }));
    try {
      jit::engine{settings}.get({kernel, {}, jit::target::cuda(arch)});
    } catch (const error& failure) {
      EXPECT_EQ(failure.code(), errc::build);
      return failure.what();
    }
    return "it compiled";
  }

  support::settings settings = jit::read_settings();
  std::string place;
};

TEST_F(wrong_ptx, is_named_by_its_line_of_cpp_at_the_start_of_the_message) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"frob.s32 %0, %0;", "frob"},
      {"add.s32 %0, %0, 1;\n\nadd.s32 %0, %0;", "Arguments mismatch"},
      {"add.s32 %0, %0, 1", "syntax error"},
      {"{ add.s32 %0, %0, 1;", "syntax error"},
      {"barrier.cluster.arrive;", "sm_90"}};
  for (const auto& [text, complaint] : mistakes) {
    const std::string message = failure_of(text, 80);
    const std::string first_line = message.substr(0, message.find('\n'));
    EXPECT_TRUE(first_line.starts_with("kernel \"k\": the inline PTX at " + place + " is wrong"))
        << first_line;
    EXPECT_NE(first_line.find(complaint), std::string::npos) << first_line;
  }
  const std::string for_a_newer_gpu = failure_of("frob;", 990);
  EXPECT_NE(for_a_newer_gpu.find("the inline PTX at " + place), std::string::npos);
}

TEST_F(wrong_ptx, leaves_its_source_in_the_dump) {
  settings.dump_directory = settings.cache_directory / "failed";
  failure_of("frob;");
  std::ostringstream source;
  source << std::ifstream{std::filesystem::directory_iterator{settings.dump_directory} -> path() /
                          "kernel.cu"}
                .rdbuf();
  EXPECT_NE(source.str().find("frob;"), std::string::npos);
  std::filesystem::remove_all(settings.dump_directory);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
