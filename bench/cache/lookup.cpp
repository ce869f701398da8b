// How a look-up and `kerjit-cache list` grow with the cache.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "bench/support/process.hpp"
#include "bench/support/report.hpp"
#include "jit/cache/disk_cache.hpp"

namespace {

namespace bench = kerjit::bench;
namespace jit = kerjit::jit;
namespace support = kerjit::support;

constexpr int lookups_per_trial = 500;

jit::cache::digest key_number(std::uint64_t n) {
  return jit::cache::digest::of(std::as_bytes(std::span{&n, 1}));
}

/// Each entry has a file of its own, with about a small kernel's code.
support::settings cache_of(std::uint64_t entries, bench::scratch& folders) {
  support::settings settings;
  settings.cache_directory = folders.new_folder();
  jit::cache::program program;
  program.target = jit::target::cuda(90);
  program.image.resize(3000);
  program.entries.resize(1);
  const jit::disk_cache cache{settings};
  for (std::uint64_t n = 0; n < entries; ++n) {
    program.entries[0].key = key_number(n);
    program.entries[0].metadata.name = fmt::format("kernel {}", n);
    cache.store(program);
  }
  ::sync();
  return settings;
}

bench::trial lookup(const support::settings& settings, std::uint64_t entries, bool present) {
  const bench::trial many =
      bench::timed([=, cache = jit::disk_cache{settings}, random = std::mt19937_64{1}]() mutable {
        for (int n = 0; n < lookups_per_trial; ++n) {
          const std::uint64_t number = present ? random() % entries : entries + random() / 2;
          if (cache.find(key_number(number)).has_value() != present)
            throw std::runtime_error{"a wrong answer"};
        }
      });
  return [many] { return many() / lookups_per_trial; };
}

/// As a program meets it: once, with nothing in the processor's caches.
bench::trial lookup_in_new_process(const support::settings& settings, std::uint64_t entries) {
  return [=, random = std::mt19937_64{2}]() mutable {
    return std::stod(
        bench::output_of(fmt::format("{} --find {} {}", bench::this_program(),
                                     bench::shell_word(settings.cache_directory), random() % entries)));
  };
}

int print_time_to_find(const char* folder, std::uint64_t number) {
  support::settings settings;
  settings.cache_directory = folder;
  bool found = false;
  fmt::print("{}",
             bench::timed([&] { found = jit::disk_cache{settings}.find(key_number(number)).has_value(); })());
  return found ? 0 : 1;
}

bench::trial listing_per_entry(const support::settings& settings, std::uint64_t entries) {
  const bench::trial whole = bench::timed([=] {
    const std::string table = bench::output_of(fmt::format("{} list --dir {}", bench::shell_word(KJ_TOOL),
                                                           bench::shell_word(settings.cache_directory)));
    if (static_cast<std::uint64_t>(std::ranges::count(table, '\n')) != entries + 1)
      throw std::runtime_error{"a wrong list"};
  });
  return [=] { return whole() / static_cast<double>(entries); };
}

void measure(bench::report& report) {
  bench::scratch folders;
  const support::settings few = cache_of(100, folders);
  const support::settings many = cache_of(100'000, folders);
  const auto compare = [&](const std::string& name, const bench::trial& large, const bench::trial& small,
                           int rounds) {
    if (!report.wants(name)) return;
    const auto seconds = bench::median_seconds({large, small}, rounds);
    report.add({name + ", among 100,000", "among 100", seconds[0], seconds[1], 1 / 1.5, 0, true});
  };
  compare("a new process's first hit", lookup_in_new_process(many, 100'000), lookup_in_new_process(few, 100),
          101);
  compare("a loop of hits on 100 kernels", lookup(many, 100, true), lookup(few, 100, true), 15);
  compare("a loop of hits on any kernel", lookup(many, 100'000, true), lookup(few, 100, true), 15);
  compare("a loop of misses", lookup(many, 100'000, false), lookup(few, 100, false), 15);
  if (const std::string name = "list, per entry of 100,000"; report.wants(name)) {
    const support::settings some = cache_of(10'000, folders);
    const auto seconds =
        bench::median_seconds({listing_per_entry(many, 100'000), listing_per_entry(some, 10'000)}, 3);
    report.add({name, "of 10,000", seconds[0], seconds[1], 1 / 1.5, 0, true});
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 4 && argv[1] == std::string_view{"--find"})
    return print_time_to_find(argv[2], std::stoull(argv[3]));
  return bench::run("Cache look-ups", argc, argv, measure);
}
