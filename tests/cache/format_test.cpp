// The stored format, and settings as people type them.
#include <random>

#include "jit/cache/bundle_file.hpp"
#include "jit/passes/canonicalize.hpp"
#include "support/quantity.hpp"
#include "tests/cache/cache_fixture.hpp"
#include "tests/cache/fuzz/exercise.hpp"

namespace kerjit::cache_test::KJ_THIS_FILE {
namespace {

using stored_format = cache_fixture;
using configuration = cache_fixture;

const fs::path version_1_bundle = fs::path{KJ_FIXTURES} / "version1.kjb";

TEST_F(stored_format, ir_of_version_1_is_still_written_alike_so_its_tuning_results_are_found) {
  const cache::bundle old = cache::read_bundle(version_1_bundle);
  const std::vector<std::byte>& stored = old.programs.at(0).entries.at(0).canonical_ir;
  EXPECT_EQ(cache::encode_ir(cache::decode_ir(stored)), stored);
}

TEST_F(stored_format, ir_survives_with_its_locations_and_strings) {
  ir::function f = adding_function(std::string{"a\0\xff", 3}, -7, true);
  f.add_string("");
  f.locations.push_back({"k.cpp", 12});
  f.instructions.back().location = 1;
  const ir::function back = cache::decode_ir(cache::encode_ir(f));
  EXPECT_EQ(ir::print(back), ir::print(f));
  EXPECT_EQ(back.metadata, f.metadata);
  EXPECT_EQ(back.strings, f.strings);
  EXPECT_EQ(back.where(back.size() - 1), "k.cpp:12");
}

TEST_F(stored_format, unknown_fields_are_skipped_and_absent_ones_keep_their_defaults) {
  cache::writer out;
  out.put("from_a_later_release");
  out.put("anything");
  out.put("fast_math");
  out.put("\1");
  out.put("");
  ir::declared_properties declared;
  cache::reader{out.bytes}.get(declared);
  EXPECT_EQ(declared, ir::declared_properties{.fast_math = true});
}

TEST_F(stored_format, a_huge_count_is_refused_before_it_is_allocated) {
  cache::writer out;
  out.put(std::uint64_t{1} << 40);
  std::vector<cache::entry> entries;
  EXPECT_THAT(error_of([&] { cache::reader{out.bytes}.get(entries); }),
              thrown(errc::invalid, "longer than its data"));
}

TEST_F(stored_format, every_flipped_bit_and_every_cut_is_noticed) {
  get_anew({adding("k", 1)});
  std::vector<std::byte> file = cache::encode(folder().read(key_of(adding("k", 1))).value());
  for (std::size_t n = 0; n < file.size(); ++n) {
    ASSERT_FALSE(is_accepted([&] { cache::decode_program(std::span{file}.first(n)); })) << n;
    file[n] ^= std::byte{1} << (n % 8);
    ASSERT_FALSE(is_accepted([&] { cache::decode_program(file); })) << n;
    file[n] ^= std::byte{1} << (n % 8);
  }
  EXPECT_TRUE(is_accepted([&] { cache::decode_program(file); }));
}

TEST_F(stored_format, mutations_behind_a_right_checksum_are_read_or_refused) {
  const std::vector<std::byte> sound = cache::encode(cache::read_bundle(version_1_bundle));
  std::mt19937 random{7};
  int accepted = 0;
  constexpr int trials = 1000;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<std::byte> file = sound;
    for (int n = 0; n <= trial % 4; ++n) file[random() % file.size()] = static_cast<std::byte>(random());
    accepted += exercise_reader(cache::decode_bundle, file) ? 1 : 0;
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, trials);
}

// Never regenerate the fixture: users hold files like it.
TEST_F(stored_format, a_version_1_bundle_means_what_it_meant) {
  const cache::program stored = cache::read_bundle(version_1_bundle).programs.at(0);
  EXPECT_EQ(stored.target, jit::target::cuda(90));
  const cache::entry& e = stored.entries.at(0);
  jit::request old = adding_constant("größe", 42);
  EXPECT_EQ(e.variant, old.variant);
  const cache::digest key_today = key_of(old);
  old.kernel =
      std::make_shared<const jit::canonical_kernel>(jit::canonicalize(cache::decode_ir(e.canonical_ir)));
  EXPECT_EQ(key_of(old), key_today);
}

TEST_F(configuration, sizes_are_read_as_people_type_them) {
  const std::vector<std::pair<const char*, std::uint64_t>> sizes{{"0", 0},
                                                                 {"4096b", 4096},
                                                                 {"1048576", 1 << 20},
                                                                 {"2gb", 2'000'000'000},
                                                                 {"2 GiB", 2UL << 30},
                                                                 {"1.5G", 3UL << 29},
                                                                 {" 512 Mi\r\n", 1 << 29},
                                                                 {"1TB", 1'000'000'000'000},
                                                                 {".5k", 512},
                                                                 {"1e9", 1'000'000'000},
                                                                 {"3 megabytes", 3'000'000},
                                                                 {"100 B", 100}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(support::parse_size(text), bytes) << text;
  for (const char* text :
       {"", "G", "-1G", "2 GiBs", "1.2.3", "nan", "inf", "1G 2M", "99999999999T", "2 000"}) {
    EXPECT_THAT(error_of([&] { support::parse_size(text); }), thrown(errc::invalid, "is not a size such as"))
        << text;
  }
  EXPECT_THAT(error_of([] { support::parse_size("1,5G"); }), thrown(errc::invalid, "with a point"));
  for (const char* text : {"1.5", "5", "500", "4096"})
    EXPECT_THAT(error_of([&] { support::parse_size(text); }), thrown(errc::invalid, "add a unit")) << text;
  EXPECT_EQ(support::format_size(1023), "1023 B");
  EXPECT_EQ(support::format_size((1 << 20) - 1), "1.0 MiB");
}

TEST_F(configuration, ages_are_read_as_people_type_them) {
  const std::vector<std::pair<const char*, long>> ages{{"30d", 30 * 86'400},
                                                       {"2 Weeks", 14 * 86'400},
                                                       {"1h30m", 5400},
                                                       {"1.5 h", 5400},
                                                       {"0s", 0},
                                                       {"1 day 1 sec", 86'401},
                                                       {"1mo", 30 * 86'400},
                                                       {"30m", 1800},
                                                       {"1H30M", 5400},
                                                       {"2m 5s", 125},
                                                       {"1d 1m", 86'460},
                                                       {"1 MIN", 60},
                                                       {"1 Month", 30 * 86'400}};
  for (const auto& [text, seconds] : ages) EXPECT_EQ(support::parse_age(text).count(), seconds) << text;
  for (const char* text : {"", "30", "d", "-1d", "1 fortnight", "1h30"}) {
    EXPECT_THAT(error_of([&] { support::parse_age(text); }), thrown(errc::invalid, "is not an age such as"))
        << text;
  }
  for (const char* text : {"6M", "6 M", "1y6m", "1Y 6M", "6m2w", "1m 15d"}) {
    EXPECT_THAT(error_of([&] { support::parse_age(text); }),
                thrown(errc::invalid, "min for minutes, or mo for"))
        << text;
  }
  EXPECT_GT(support::parse_age("1e30 years"), support::parse_age("100y"));
}

TEST_F(configuration, the_cache_folder_follows_the_xdg_rules) {
  const auto chosen = [&](const std::string& variables) {
    return shell("env -u KERJIT_CACHE_DIR " + variables + " kerjit-cache config | grep CACHE_DIR | tr -s ' '")
        .out;
  };
  EXPECT_EQ(chosen("HOME=/h"), "KERJIT_CACHE_DIR /h/.cache/kerjit HOME\n");
  EXPECT_EQ(chosen("HOME=/h XDG_CACHE_HOME=/x"), "KERJIT_CACHE_DIR /x/kerjit XDG_CACHE_HOME\n");
  EXPECT_EQ(chosen("HOME=/h XDG_CACHE_HOME=relative"), "KERJIT_CACHE_DIR /h/.cache/kerjit HOME\n");
  EXPECT_EQ(chosen("XDG_CACHE_HOME=/x KERJIT_CACHE_DIR=/k"), "KERJIT_CACHE_DIR /k environment\n");
  EXPECT_EQ(chosen("-u HOME"), "KERJIT_CACHE_DIR (none) default\n");
  EXPECT_THAT(shell("HOME=/h KERJIT_CACHE_DIR='~/k' kerjit-cache stats").out, HasSubstr(" /h/k\n"));
}

TEST_F(configuration, a_value_that_cannot_be_read_names_its_variable) {
  for (const std::string name : {"CACHE", "CACHE_MAX_SIZE", "OVERLAP", "DISABLE_PASSES"}) {
    const command_result result = shell("KERJIT_" + name + "=perhaps kerjit-cache config");
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("KERJIT_" + name + ": \"perhaps\" is not"));
  }
  EXPECT_EQ(shell("KERJIT_CACHE=Read_Only KERJIT_OVERLAP=No kerjit-cache config").status, 0);
}

}  // namespace
}  // namespace kerjit::cache_test::KJ_THIS_FILE
