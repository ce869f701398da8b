// Each kerjit-cache command on a small and a large cache, beside the plain file utility that touches the same
// files.
#include <fmt/core.h>
#include <kerjit/kerjit.hpp>

#include <cstring>

#include "bench/support/process.hpp"
#include "bench/support/report.hpp"
#include "jit/cache/bundle_file.hpp"
#include "jit/cache/directory.hpp"
#include "jit/cache/ir_encoding.hpp"
#include "jit/cache/key.hpp"

namespace kerjit::bench {
namespace {

namespace cache = jit::cache;

/// What a bundle holds for one kernel with a constant.
cache::bundle seed(report& results, scratch& folders) {
  set_variable("KERJIT_CACHE_DIR", folders.new_folder());
  queue q{results.open("cpu")};
  const kernel scale{"scale", [](item<1> i, span<int> x, constant<int> by) { x[i] *= by; }};
  q.launch(scale, range{64}, buffer{q, std::vector<int>(64)}, 3);
  q.wait();
  const std::string file = folders.new_folder();
  output_of(fmt::format("{} export {} {}", shell_word(KJ_TOOL), shell_word(file),
                        KJ_WITH_CUDA ? "--target sm_90" : ""));
  return cache::read_bundle(file);
}

/// Gives the seed one constant after another, and returns two of the keys.
std::pair<std::string, std::string> fill(const std::string& folder, cache::bundle programs, int count) {
  std::vector<cache::digest> keys;
  for (int value = 0; std::ssize(keys) < count; ++value) {
    for (cache::program& program : programs.programs) {
      for (cache::entry& each : program.entries) {
        std::memcpy(each.variant.constants.data(), &value, sizeof value);
        each.key =
            cache::key_of(cache::decode_ir(each.canonical_ir), each.variant, program.target, program.options);
        keys.push_back(each.key);
      }
      ++program.created_us;
      if (!cache::directory{folder}.write(program, UINT32_MAX))
        throw std::runtime_error{"cannot fill " + folder};
    }
  }
  return {keys.front().hex(), keys.back().hex()};
}

struct contest {
  std::string command;
  std::string peer;
  std::string peer_command;
  std::string preparation = "true";
};

void compare(report& results, scratch& folders, const cache::bundle& programs, int count) {
  const std::string folder = folders.new_folder();
  const auto [first, last] = fill(folder + "/full", programs, count);
  const auto in_folder = [&](const std::string& command) {
    return [line = fmt::format("cd {} && export KERJIT_CACHE_DIR=full && {} >/dev/null", shell_word(folder),
                               command)] { output_of(line); };
  };
  const std::string tool = shell_word(KJ_TOOL) + " ";
  in_folder(tool + "export all.kjb && tar cf all.tar full")();

  const std::string cat = "find full -type f -exec cat {} +";
  const std::string fresh_copy = "rm -rf copy && cp -a full copy";
  std::vector<contest> contests{
      {"config", "env", "env"},
      {"tuning", "ls", "ls full"},
      {"list", "cat of every file", cat},
      {"list --format json", "cat of every file", cat},
      {"stats", "cat of every file", cat},
      {"verify", "md5sum of every file", "find full -type f -exec md5sum {} +"},
      {"show " + last.substr(0, 12), "cat KEY*", fmt::format("cat full/kernels/{}*", last.substr(0, 12))},
      {"why " + last.substr(0, 12), "cat of every file", cat},
      {fmt::format("diff {} {}", first.substr(0, 8), last.substr(0, 8)), "cat A* B*",
       fmt::format("cat full/kernels/{}* full/kernels/{}*", first.substr(0, 8), last.substr(0, 8))},
      {"trim --older-than 1d", "find -mtime -delete", "find full -mtime +0 -delete"},
      {"clear --dir copy", "rm -r", "rm -r copy", fresh_copy},
      {"export new.kjb", "tar c", "tar cf new.tar full", "rm -f new.*"},
      {"import all.kjb --dir copy", "tar x", "tar xf all.tar -C copy", "rm -rf copy && mkdir copy"}};
  if (KJ_WITH_CUDA) contests.push_back({"check --no-spills", "cat of every file", cat});
  for (const contest& each : contests) {
    const std::string name = fmt::format("{}, {} entries", each.command, count);
    if (!results.wants(name)) continue;
    const auto prepared = [&](const std::string& command) -> trial {
      return [prepare = in_folder(each.preparation), work = timed(in_folder(command))] {
        prepare();
        return work();
      };
    };
    const std::vector<double> seconds =
        least_seconds({prepared(tool + each.command), prepared(each.peer_command)}, count < 1000 ? 15 : 3);
    results.add({name, each.peer, seconds[0], seconds[1]});
  }
}

void measure(report& results) {
  scratch folders;
  const cache::bundle programs = seed(results, folders);
  for (const int count : {24, 3000}) compare(results, folders, programs, count);
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("kerjit-cache", argc, argv, kerjit::bench::measure);
}
