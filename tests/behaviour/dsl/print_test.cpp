// `print` writes what std::format would, and nothing that is pending is lost at exit.
#include <kerjit/kerjit.hpp>

#include <unistd.h>

#include <bit>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <limits>

#include "dsl/ir/print_format.hpp"
#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

std::string printed_by(const std::function<void()>& body) {
  const kernel k{"k", [&](item<1>) { body(); }};
  testing::internal::CaptureStdout();
  shared_queue().launch(k, range{1});
  shared_queue().wait();
  static_cast<void>(std::fflush(stdout));
  return testing::internal::GetCapturedStdout();
}

TEST(print, writes_what_std_format_would) {
  static constexpr float infinity = std::numeric_limits<float>::infinity();
  EXPECT_EQ(printed_by([] {
              print("{} {} {} {} {} {}\n", 1.0000000001, 1234567.F, 0.1F, 1e20, -0.0, -infinity);
              print("{:.3} {:.1e} {:+08.2f} {:G} {:a} {:06}|", 1234.5, 250.0, 1.5F, 1e-10, 5.0F, infinity);
              print("{:#} {:#.3g} {:#.0e}\n", 2.0, 0.5, 3.0);
              print("{:>4}|{:<4}|{:*^5}|{:é>3}|{:%<2}|{:4}|{:<04}\n", 5, 5, 42, 1, 1, -5, 7);
              print("{:b} {:#010b} {:#o} {:#X} {:x} {: } {:2c}|", 5, 5U, 8, 255, std::int8_t{-5}, 1, 66);
              print("{} {:5}|{:d} {}\n", true, true, false, std::numeric_limits<std::int64_t>::min());
              print("{1} {0:+} {1}\n", 1, 2, 3);
            }),
            "1.0000000001 1234567 0.1 1e+20 -0 -inf\n"
            "1.23e+03 2.5e+02 +0001.50 1E-10 1.4p+2    inf|2. 0.500 3.e+00\n"
            "   5|5   |*42**|éé1|1%|  -5|7   \n"
            "101 0b00000101 010 0XFF -5  1 B |true true |0 -9223372036854775808\n"
            "2 +1 2\n");
}

TEST(print, writes_both_parts_of_a_complex_number) {
  EXPECT_EQ(
      printed_by([] { print("{} {:.1f} {}", var{std::complex{1.5F, -2.0F}}, std::complex{0.0, 3.0}, 7); }),
      "(1.5,-2) (0.0,3.0) 7");
}

TEST(print, says_what_it_accepts) {
  const auto refuses = [](std::string_view format, std::string_view cause) {
    return fails_with(errc::invalid, {cause},
                      [&] { const kernel k{"k", [&](item<1>) { print(format, 1, 2.0); }}; });
  };
  for (const char* const format : {"{:.2} {}", "{:f} {}", "{} {:x}", "{:1000} {}", "{} {:.}", "{:+c} {}"})
    EXPECT_TRUE(refuses(format, "one of bBcdoxX")) << format;
  EXPECT_TRUE(refuses("{0} {}", "numbers some of its fields"));
  EXPECT_TRUE(refuses("{} {1}", "numbers some of its fields"));
  EXPECT_TRUE(refuses("{2}", "names the value \"2\", but there are 2"));
  EXPECT_TRUE(refuses("{:{}}", "holds another"));
  EXPECT_TRUE(refuses("{} {", "not closed"));
}

TEST(print, still_reads_the_formats_that_release_0_1_stored) {
  const std::array values{std::uint64_t{0xffff'fff9}, std::bit_cast<std::uint64_t>(0.5), ~std::uint64_t{0}};
  EXPECT_EQ(ir::format_line("%-4d|%.2f {} %#llx 100%%", values), "-7  |0.50 {} 0xffffffffffffffff 100%");
}

[[noreturn]] void print_late_and_exit() {
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  const kernel late{"late", [](item<1>, var<int> rounds) {
                      var<unsigned> x = 1U;
                      for ([[maybe_unused]] const auto round : loop(0, rounds)) x = x * x + 12345U;
                      print("the last word {}\n", x != 7U);
                    }};
  queue q;
  q.launch(late, 1, 30'000'000);
  std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

TEST(print, that_is_pending_at_exit_is_written) {
  EXPECT_EXIT(print_late_and_exit(), testing::ExitedWithCode(0), "^the last word true\n$");
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
