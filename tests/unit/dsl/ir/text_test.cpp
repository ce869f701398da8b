// The IR as text: printing it and parsing it.
#include <fstream>
#include <random>
#include <sstream>

#include "support/words.hpp"
#include "tests/cache/fuzz/exercise_text.hpp"
#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

std::string every_form() {
  std::ostringstream text;
  text << std::ifstream{KJ_TESTS "/cache/fuzz/ir_seeds/every_form.ir"}.rdbuf();
  return text.str();
}

TEST(ir_text, is_printed_as_it_was_parsed) {
  const ir::function f = ir::parse(every_form());
  EXPECT_EQ(ir::print(f, ir::source_lines::shown), every_form());
  EXPECT_EQ(f.metadata.name, (std::string{"every \"form\"\0\xff??", 16}));
  EXPECT_EQ(f.metadata.parameters.at(0).kind, ir::parameter_kind::mdspan);
  EXPECT_FALSE(f.metadata.declared.contraction);
  EXPECT_EQ(f.metadata.brevity.arguments.size(), 2U);
  EXPECT_EQ(f.integer(3), -128);
  EXPECT_EQ(f[5].immediate, 1U);
  EXPECT_EQ(f[7].immediate, 0x80000000U);
  EXPECT_EQ(f[12].immediate, 1U);
  EXPECT_EQ(f[15].as<ir::access>().count, 4);
  EXPECT_EQ(f.where(11), "a b.cpp:4");
}

TEST(ir_text, takes_names_comments_and_any_layout) {
  const ir::function f =
      ir::parse("; above\r\n\nkernel\"k\"\r\n%x=i32 constant 2;two\n\t%sum = i32 add %x %x");
  EXPECT_EQ(ir::print(f), "kernel \"k\"\n  %0 = i32 constant 2\n  %1 = i32 add %0 %0\n");
}

TEST(ir_text, is_refused_with_the_line_and_the_cause) {
  const std::vector<std::pair<const char*, const char*>> mistakes{
      {"%y = i32 frobnicate %x", "expected an operation, and found \"frobnicate\""},
      {"%y = i32 add %x %y", "expected the name of an earlier instruction"},
      {"%x = i32 constant 2", "an earlier instruction has the name \"%x\""},
      {"%y = i64 add %x %x", "has the wrong operands or type"},
      {"%y = i8 constant 128", "does not fit"},
      {"%y = u8 constant 256", "has a bad immediate"},
      {"%y = u8 constant -1", "expected a number"},
      {"%y = f32 constant 1e99", "expected a number"},
      {"constant 1", "needs a type"},
      {"%y = i32 constant 1 2", "expected the end of the line"},
      {"%y = ptr table #5", "has a bad immediate"},
      {"%y = ptr table \"open", "a string in quotes"},
      {R"(%y = ptr table "\400")", "a string in quotes"},
      {R"(%y = ptr table "\")", "a string in quotes"},
      {"barrier everybody", "a word such as"},
      {"%y = i32 packet", "planned"},
      {"end", "breaks the nesting"},
      {".colour 1", "no field \"colour\""},
      {".uses {atomics", "found the end of the line"},
      {".brevity {arguments=[{}", "found the end of the line"},
      {".declared {work_group_size=[1 2]}", "expected a number"},
      {".rank \x1b[2J", R"("\033")"}};
  for (const auto& [line, cause] : mistakes) {
    const std::string text = std::string{"kernel \"k\"\n%x = i32 constant 1\n"} + line;
    EXPECT_TRUE(fails_with(errc::invalid, {"line 3", cause}, [&] { ir::parse(text); })) << line;
  }
  KJ_EXPECT_ERROR(invalid, "is empty", ir::parse("; nothing\n"));
  KJ_EXPECT_ERROR(invalid, "a region has no end", ir::parse("kernel \"k\"\nloop"));
  KJ_EXPECT_ERROR(invalid, "rank", ir::parse("kernel \"k\"\n.rank 4"));
}

TEST(ir_text, mutations_are_refused_or_survive_a_round_trip) {
  const std::string sound = every_form();
  const std::vector<std::string> words = support::split(sound, " \n");
  std::mt19937 random{11};
  constexpr int trials = 3000;
  int accepted = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::string text = sound;
    for (int n = 0; n <= trial % 3; ++n) {
      const std::size_t at = random() % text.size();
      const std::size_t word_end = std::min(text.find_first_of(" \n", at), text.size());
      switch (random() % 4) {
        case 0: text[at] = static_cast<char>(random()); break;
        case 1: text[at] = static_cast<char>('0' + (random() % 10)); break;
        case 2: text.erase(at, word_end - at); break;
        default: text.insert(word_end, ' ' + words[random() % words.size()]);
      }
    }
    accepted += cache_test::exercise_parser(text) ? 1 : 0;
  }
  EXPECT_GT(accepted, trials / 50);
  EXPECT_LT(accepted, trials);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
