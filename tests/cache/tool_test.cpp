// kerjit-cache, run as a user runs it.
#include <nlohmann/json.hpp>

#include "jit/cache/bundle_file.hpp"
#include "jit/passes/canonicalize.hpp"
#include "tests/cache/cache_fixture.hpp"
#include "tools/kerjit-cache/line_diff.hpp"

namespace kerjit::cache_test::KJ_THIS_FILE {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::Not;

class cache_tool : public cache_fixture {
 protected:
  /// Compiles it, and returns its key.
  std::string add(const jit::request& r) const {
    new_engine()->get(r);
    return key_of(r).hex();
  }

  command_result run(const std::string& arguments, int status = 0) const {
    command_result result = shell("kerjit-cache " + arguments);
    EXPECT_EQ(result.status, status) << arguments << '\n' << result.err;
    return result;
  }

  /// What a terminal of this type is sent.
  [[nodiscard]] std::string on_terminal(const std::string& arguments,
                                        const std::string& type = "xterm") const {
    const command_result result =
        shell("TERM=" + type + " script -qec 'kerjit-cache " + arguments + "' /dev/null </dev/null");
    EXPECT_EQ(result.status, 0) << arguments << '\n' << result.out << result.err;
    return result.out;
  }

  json ask(const std::string& arguments, int status = 0) const {
    return json::parse(run(arguments + " --format json", status).out);
  }

  [[nodiscard]] std::vector<std::string> listed(const std::string& arguments,
                                                const char* field = "name") const {
    std::vector<std::string> values;
    for (const json& e : ask("list " + arguments)) values.push_back(e[field]);
    return values;
  }

  /// Each difference as "kind: before -> after".
  [[nodiscard]] std::vector<std::string> why(const std::string& key) const {
    std::vector<std::string> reasons;
    const json answer = ask("why " + key);
    for (const json& d : answer["differences"]) {
      reasons.push_back(d.value("kind", "") + ": " + d.value("before", "") + " -> " + d.value("after", ""));
    }
    return reasons;
  }
};

TEST_F(cache_tool, lists_filters_and_sorts) {
  EXPECT_THAT(run("list").out, HasSubstr("No entries in"));
  jit::request for_sm_80 = adding("beta", 1);
  for_sm_80.target = jit::target::cuda(80);
  for (const jit::request& r : {for_sm_80, adding("heavy", 1), adding("alpha", 1), for_sm_80}) add(r);
  EXPECT_THAT(listed(""), ElementsAre("beta", "alpha", "heavy"));
  EXPECT_THAT(listed("--sort created"), ElementsAre("alpha", "heavy", "beta"));
  EXPECT_THAT(listed("--sort name --reverse"), ElementsAre("heavy", "beta", "alpha"));
  EXPECT_THAT(listed("--sort registers --limit 1"), ElementsAre("heavy"));
  EXPECT_THAT(listed("--name eav"), ElementsAre("heavy"));
  EXPECT_THAT(listed("--name '*a' --sort name"), ElementsAre("alpha", "beta"));
  EXPECT_THAT(listed("--target SM80"), ElementsAre("beta"));
  EXPECT_THAT(listed("--target cpu"), ElementsAre());
  EXPECT_THAT(listed("--dir elsewhere"), ElementsAre());
  EXPECT_EQ(ask("stats")["targets"], (json{{"sm_80", 1}, {"sm_90", 2}}));
}

TEST_F(cache_tool, names_stay_text) {
  const std::vector<std::string> names{"", "2d", "a b", "class", "größe", "x\x1b[2J\n\"", "y\xff", "行列"};
  for (const std::string& name : names) add(adding(name, 1));
  std::vector<std::string> in_json = names;
  in_json[6] = "y\xef\xbf\xbd";
  EXPECT_EQ(listed("--sort name"), in_json);
  const std::string table = run("list").out;
  for (const char* row : {"  \"\"             sm_90", "  größe          sm_90", "  x\\x1b[2J\\x0a\"  sm_90",
                          "  y\\xff          sm_90", "  行列           sm_90"}) {
    EXPECT_THAT(table, HasSubstr(row));
  }
  EXPECT_EQ(ask("show ''")["name"], "");
  for (const std::string name : {"double", "main", "min", "threadIdx"}) {
    add(adding(name, 1));
    EXPECT_EQ(ask("show " + name)["name"], name);
  }
  EXPECT_THAT(run("show \"$(printf 'x\\033[2J\\n\"')\"").out, Not(HasSubstr("\x1b")));
}

TEST_F(cache_tool, shows_an_entry_by_name_or_by_the_start_of_its_key) {
  const std::string key = add(adding_constant("scale", -42));
  const json shown = ask("show scale");
  EXPECT_EQ(shown["key"], key);
  EXPECT_EQ(shown["constants"], (json{{"1", "-42"}}));
  EXPECT_EQ(shown["metadata"]["parameters"][0]["written"], true);
  EXPECT_EQ(ask("show " + key.substr(0, 3))["key"], key);
  EXPECT_THAT(run("show " + key).out, HasSubstr("fake 1"));
  EXPECT_THAT(run("show scale --ir").out, HasSubstr("specialization"));
  EXPECT_THAT(ask("show scale --source").value("source", ""), HasSubstr("store"));
  EXPECT_THAT(run("show nothing", 1).err, HasSubstr("has the name or key nothing"));

  const std::string newer = add(adding_constant("scale", 7));
  EXPECT_THAT(run("show scale").err,
              HasSubstr("2 entries are named scale; taking the newest, " + newer.substr(0, 12)));
}

TEST_F(cache_tool, refuses_a_prefix_of_several_keys) {
  get_anew(many_kernels(17));
  const std::vector<std::string> keys = listed("--sort key", "key");
  const auto twin = std::ranges::adjacent_find(keys, {}, [](const std::string& key) { return key[0]; });
  EXPECT_THAT(run("show " + twin->substr(0, 1), 1).err, HasSubstr("keys start with"));
}

TEST_F(cache_tool, says_why_an_entry_was_compiled) {
  EXPECT_THAT(run("why " + add(adding("k", 1))).out, HasSubstr("is the first entry"));
  EXPECT_THAT(why(add(adding("k", 2))), ElementsAre("literal: 1 -> 2"));
  const std::string small = add(adding("k", 1, {.small = true}));
  add(adding("k", 3, {.small = true}));
  EXPECT_THAT(why(small), ElementsAre("index_width: 64 bits -> 32 bits"));
  EXPECT_THAT(why(add(adding("k", 1, {.small = true, .coarsening = jit::coarsening::packed}))),
              ElementsAre("alignment: one item per thread -> aligned alike (packed)"));
  EXPECT_THAT(why(add(adding_constant("k", 5))), ElementsAre(::testing::StartsWith("code: 1 parameter")));
  EXPECT_THAT(why(add(adding_constant("k", 6))), ElementsAre("constant: 5 -> 6"));

  compiler->version = "fake 2";
  EXPECT_THAT(why(add(adding("k", 2))), ElementsAre("compiler: fake 1 -> fake 2"));
  settings.compile.disabled_passes = {std::string{jit::optional_passes().at(0)}};
  add(adding("k", 2));
  EXPECT_THAT(why("k"), ElementsAre("option: - -> " + settings.compile.disabled_passes[0]));
}

TEST_F(cache_tool, diffs_two_entries) {
  const std::string general = add(adding("k", 111));
  const std::string other = add(adding("k", 222, {.small = true}));
  const std::string text = run("diff " + general + " " + other).out;
  EXPECT_THAT(text, ::testing::ContainsRegex("variant +general +-> +small"));
  EXPECT_THAT(text, ::testing::ContainsRegex("\n-[^\n]*111[^\n]*\n\\+[^\n]*222"));
  EXPECT_EQ(ask("diff --source " + general + " " + general)["source"], "");
}

TEST(line_diff, gives_unified_hunks) {
  EXPECT_EQ(tool::line_diff("a\nb\n", "a\nb\n"), "");
  EXPECT_EQ(tool::line_diff("a\nb\nc\n", "b\nx\nc\n"), "@@ -1,3 +1,3 @@\n-a\n b\n+x\n c\n");
  EXPECT_EQ(tool::line_diff("a\n1\n2\n3\n4\n5\n6\n7\n8\nz\n", "1\n2\n3\n4\n5\n6\n7\n8\ny\n"),
            "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -7,4 +6,4 @@\n 6\n 7\n 8\n-z\n+y\n");
}

TEST_F(cache_tool, checks_registers_and_spills) {
  EXPECT_THAT(run("check --no-spills", 1).err, HasSubstr("no GPU entries"));
  add(adding("light", 1));
  add(adding("heavy", 1));
  EXPECT_EQ(ask("check --max-registers 200")["checked"], 2);
  EXPECT_EQ(ask("check --max-registers 199", 1)["failures"][0]["name"], "heavy");
  EXPECT_THAT(run("check --no-spills", 1).out, HasSubstr("heavy"));
  run("check --no-spills --name light");
}

TEST_F(cache_tool, trims_by_age_and_by_size) {
  compiler->image_bytes = 100'000;
  for (const jit::request& k : many_kernels(5)) add(k);
  const fs::path old = path_of(adding("add3", 3));
  fs::last_write_time(old, fs::last_write_time(old) - std::chrono::days{31});
  EXPECT_EQ(ask("trim --older-than 30d --max-size 250kb --dry-run")["entries"], 3);
  EXPECT_EQ(sound_entries(), 5U);
  EXPECT_THAT(run("trim --older-than 30 days").out, HasSubstr("Removed 1 entry"));
  run("trim --max-size '0.25 MiB'");
  EXPECT_THAT(listed(""), ElementsAre("add4", "add2"));
}

TEST_F(cache_tool, deletes_only_its_own_files) {
  get_anew(many_kernels(3));
  const fs::path kernels = settings.cache_directory / "kernels";
  const std::string digits(32, 'a');
  fs::create_directory(kernels / (std::string(32, 'b') + ".kjc"));
  const std::vector<fs::path> foreign{settings.cache_directory / "notes.txt",
                                      kernels / "mine.kjc",
                                      kernels / (digits + ".kjc.bak"),
                                      kernels / (digits + ".tmp"),
                                      kernels / (std::string(32, 'b') + ".kjc") / "inside",
                                      scratch / "linked"};
  for (const fs::path& path : foreign) write_text(path, "keep me");
  fs::create_symlink(foreign.back(), kernels / (digits + ".kjc"));

  EXPECT_THAT(run("verify --remove --dry-run", 1).out,
              HasSubstr("3 entries sound, 1 damaged and would be removed"));
  EXPECT_EQ(ask("verify --remove", 1)["damaged"][0]["key"], digits);
  run("verify");
  EXPECT_THAT(run("clear --dry-run").out, HasSubstr("Would remove 3 entries"));
  EXPECT_THAT(run("clear").out, HasSubstr("Removed 3 entries"));
  EXPECT_EQ(ask("stats")["size_bytes"], 0);
  for (const fs::path& path : foreign) EXPECT_EQ(read_text(path), "keep me") << path;
}

TEST_F(cache_tool, a_wrong_command_line_exits_with_2_and_names_the_cause) {
  write_text(scratch / "file", "text");
  const std::vector<std::pair<const char*, const char*>> mistakes{
      {"", "name a command"},
      {"lsit", "lsit"},
      {"show", "KEY is required"},
      {"list --sort colour", "colour"},
      {"list --format xml", "xml"},
      {"list --dir file", "is not a folder"},
      {"clear --dir ''", "is empty"},
      {"check", "needs --max-registers or --no-spills"},
      {"check --max-registers -1", "-1"},
      {"trim --max-size big", "--max-size: \"big\" is not a size"},
      {"trim --older-than 30", "--older-than: \"30\" is not an age"},
      {"export out.kjb --target pascal", "pascal is not a GPU architecture"},
      {"import missing.kjb", "missing.kjb: No such file"},
      {"import file", "too short to be a bundle"}};
  for (const auto& [arguments, cause] : mistakes) EXPECT_THAT(run(arguments, 2).err, HasSubstr(cause));
  EXPECT_THAT(run("--help").out, HasSubstr("Exit codes"));
  EXPECT_THAT(run("trim --help").out, HasSubstr("--older-than"));
}

TEST_F(cache_tool, shows_progress_on_a_terminal_and_then_erases_it) {
  cache::bundle shipped;
  for (const jit::request& r : many_kernels(2)) {
    add(r);
    shipped.programs.push_back(*folder().read(key_of(r)));
  }
  cache::write_bundle(scratch / "two.kjb", shipped);
  // The count between the first and the last is shown only if it took long.
  const auto shows = [](const std::string& activity, const std::string& next) {
    return ::testing::AllOf(HasSubstr("\r" + activity + ": 0 of 2\x1b[K"),
                            HasSubstr("\r" + activity + ": 2 of 2\x1b[K\r\x1b[K" + next));
  };
  EXPECT_THAT(on_terminal("verify"), shows("Reading files", "2 entries sound"));
  EXPECT_THAT(on_terminal("verify --bundle two.kjb"), shows("Reading programs", "2 entries sound"));
  EXPECT_THAT(on_terminal("clear"), shows("Removing files", "Removed 2"));
  EXPECT_THAT(on_terminal("import two.kjb"), ::testing::AllOf(shows("Checking programs", "\rWriting"),
                                                              shows("Writing files", "Imported 2")));
  if (!KJ_WITH_CUDA) return;
  EXPECT_THAT(on_terminal("export new.kjb --name add0 --target sm_80"),
              ::testing::AllOf(HasSubstr("\rCompiling variants: 0 of "), HasSubstr("\r\x1b[KExported")));
}

TEST_F(cache_tool, shows_no_progress_anywhere_else) {
  add(adding("alpha", 1));
  const command_result piped = run("verify");
  EXPECT_EQ(piped.out + piped.err, "1 entry sound, 0 damaged\n");
  for (const char* redirection : {"| cat", "2>log"})
    EXPECT_EQ(on_terminal(std::string{"verify "} + redirection), "1 entry sound, 0 damaged\r\n");
  EXPECT_EQ(read_text(scratch / "log"), "");
  EXPECT_EQ(on_terminal("verify", "dumb"), "1 entry sound, 0 damaged\r\n");
}

TEST_F(cache_tool, a_bundle_cannot_choose_where_it_is_written) {
  const jit::request k = adding("../../escaped", 1);
  add(k);
  cache::bundle shipped{{folder().read(key_of(k)).value()}};
  shipped.programs[0].entries[0].symbol = "/../../escaped";
  cache::write_bundle(scratch / "k.kjb", shipped);
  run("import k.kjb --dir a/b");
  EXPECT_EQ(shell("find . -type f ! -path './cache/*' ! -name 'std*' | sort").out,
            "./a/b/kernels/" + key_of(k).hex() + ".kjc\n./a/b/kernels/size.tally\n./k.kjb\n");

  shipped.programs[0].entries[0].key = key_of(adding("victim", 1));
  cache::write_bundle(scratch / "k.kjb", shipped);
  EXPECT_THAT(run("import k.kjb", 2).err, HasSubstr("its key does not match its contents"));
}

#if KJ_WITH_CUDA
TEST_F(cache_tool, exports_for_absent_gpus_and_the_import_needs_no_nvrtc) {
  jit::request on_cpu = adding("k", 1, {.small = true, .local_size = {256, 1, 1}});
  on_cpu.target = {jit::backend::cpu, "avx2", 0};
  add(on_cpu);
  add(adding("secret", 1));
  EXPECT_EQ(ask("export k.kjb --name k --target sm_80,9.0")["targets"], (json{"sm_80", "sm_90"}));
  EXPECT_THAT(listed("--bundle k.kjb --target sm_90", "variant"),
              ::testing::UnorderedElementsAre("general", "small, packed"));
  EXPECT_THAT(read_text(scratch / "k.kjb"), Not(HasSubstr("secret")));
  EXPECT_THAT(run("show k --ptx --bundle k.kjb").out, HasSubstr(".entry kj_k_"));
  run("check --max-registers 32 --no-spills --bundle k.kjb");
  run("check --max-registers 2 --bundle k.kjb", 1);

  run("clear");
  run("import k.kjb --dry-run");
  EXPECT_EQ(sound_entries(), 0U);
  EXPECT_EQ(shell("KERJIT_NVRTC=/nowhere kerjit-cache import k.kjb").status, 0);
  EXPECT_EQ(new_engine()->get(adding("k", 1))->image->bytes.at(1), std::byte{'E'});
  settings.nvrtc_library = scratch / "nowhere";
  EXPECT_EQ(jit::engine{settings}.get(adding("k", 1, {.small = true}))->facts, jit::launch_facts{});
}

TEST_F(cache_tool, a_failed_export_leaves_the_old_bundle) {
  ir::function f = adding_function("narrow", 1);
  f.metadata.index = ir::index_kind::nd_range;
  f.metadata.declared.sub_group_size = 16;
  add({std::make_shared<const jit::canonical_kernel>(jit::canonicalize(f)),
       {{.local_size = {16, 1, 1}}, {}},
       {jit::backend::cpu, "avx2", 0}});
  add(adding("k", 1));
  write_text(scratch / "k.kjb", "the old bundle");
  EXPECT_THAT(run("export k.kjb --target sm_90", 1).err, HasSubstr("cannot build narrow for sm_90"));
  EXPECT_THAT(run("export k.kjb --target sm_35 --name k", 2).err, HasSubstr("cannot compile for sm_35"));
  EXPECT_EQ(read_text(scratch / "k.kjb"), "the old bundle");
  EXPECT_EQ(ask("export k.kjb --target sm_90 --skip-unsupported")["kernels"], 1);
}

TEST_F(cache_tool, imports_a_version_1_bundle_by_rebuilding_it) {
  EXPECT_THAT(run("import '" KJ_FIXTURES "/version1.kjb'").err, HasSubstr("another build"));
  compiler->version = "";
  EXPECT_GT(new_engine()->get(adding_constant("größe", 42))->usage.registers, 0U);
}
#endif

TEST_F(cache_tool, shows_and_forgets_tuning_results_of_format_version_1) {
  const fs::path results = settings.cache_directory / "tuning";
  fs::create_directories(results);
  fs::copy(fs::path{KJ_FIXTURES} / "version1.kjt", results / (std::string(32, '1') + ".kjt"));
  write_text(results / (std::string(32, '2') + ".kjt"), "torn");

  const command_result listing = run("tuning --all");
  EXPECT_THAT(listing.out, ::testing::ContainsRegex("matmul +Some GPU +512-1023 x 1-1 +12.5 us +tile=32\n"
                                                    " +20.0 us +tile=16\n +- +tile=64: too large\n"));
  EXPECT_THAT(listing.err, HasSubstr("is damaged"));
  EXPECT_EQ(ask("tuning --name 'mat*'")["results"][0]["winner"], "tile=32");
  EXPECT_EQ(run("tuning --name other --remove").out, "Removed 0 tuning results\n");
  EXPECT_THAT(run("tuning --remove --dry-run").out, HasSubstr("Would remove 1 tuning result\n"));
  EXPECT_THAT(run("tuning --remove").out, HasSubstr("Removed 1 tuning result\n"));
  EXPECT_TRUE(fs::is_empty(results));
}

}  // namespace
}  // namespace kerjit::cache_test::KJ_THIS_FILE
