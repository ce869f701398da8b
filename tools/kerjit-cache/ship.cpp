// The commands that move kernels between machines: export and import.
#include <fmt/core.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "jit/build_id.hpp"
#include "jit/cache/bundle_file.hpp"
#include "jit/cache/key.hpp"
#include "jit/engine/compile_together.hpp"
#include "jit/passes/canonicalize.hpp"
#include "jit/variants/bundle_variants.hpp"
#include "support/quantity.hpp"
#include "tools/kerjit-cache/description.hpp"
#include "tools/kerjit-cache/terminal.hpp"

namespace kerjit::tool {
namespace {

/// Gathers the variants that are wanted, and compiles those that no kept program holds.
class bundle_builder {
 public:
  explicit bundle_builder(const context& c) : settings_{c.settings} {}

  /// The entry as a request to this build of kerjit.
  static jit::request request_of(const cache::program& p, const cache::entry& e) {
    ir::function f = checked_ir(p, e);
    jit::canonical_kernel kernel =
        p.build == jit::build_id() ? jit::from_canonical(std::move(f)) : jit::canonicalize(f);
    return {std::make_shared<const jit::canonical_kernel>(std::move(kernel)), e.variant, p.target};
  }

  /// Adds what a bundle holds for this kernel on that target, and the launched variant if it fits there.
  void want(jit::request launched, const jit::target& for_target) {
    const bool same_back_end = launched.target.backend == for_target.backend;
    launched.target = for_target;
    std::vector<jit::launch_facts> all = jit::facts_to_bundle(launched);
    if (same_back_end) all.push_back(launched.variant.facts);
    for (const jit::launch_facts& facts : all) {
      launched.variant.facts = facts;
      wanted_.try_emplace(
          cache::key_of(launched.kernel->function, launched.variant, for_target, settings_.compile),
          launched);
    }
  }

  /// Keeps the program unless its code holds a kernel that was not asked for, or is already there.
  void offer(const cache::program& p) {
    if (!std::ranges::all_of(p.entries, [&](const cache::entry& e) { return wanted_.contains(e.key); }))
      return;
    for (const cache::entry& e : p.entries) wanted_.erase(e.key);
    result_.programs.push_back(p);
  }

  /// Throws negative_answer if a kernel does not build.
  cache::bundle finish(bool skip_unsupported) {
    const std::map<std::string, errc> failures = compile_the_rest();
    std::size_t fatal = 0;
    for (const auto& [message, code] : failures) {
      const bool skipped = skip_unsupported && code == errc::kernel_not_supported;
      print_note((skipped ? "left out " : "cannot build ") + message);
      fatal += skipped ? 0 : 1;
    }
    if (fatal != 0) throw negative_answer{"nothing was written"};
    for (cache::program& p : result_.programs) p.bundled = true;
    return std::move(result_);
  }

 private:
  std::map<std::string, errc> compile_the_rest() {
    std::vector<jit::compile_job> jobs;
    for (const auto& [key, wanted] : wanted_) jobs.push_back({wanted, key, {}});
    const jit::toolchain compilers = jit::toolchain::installed(settings_);
    std::map<std::string, errc> failures;
    std::mutex mutex;
    progress line{"Compiling variants", jobs.size()};
    const auto compiled = [&](cache::program p) {
      line.advance(p.entries.size());
      const std::scoped_lock lock{mutex};
      result_.programs.push_back(std::move(p));
    };
    const auto failed = [&](const jit::compile_job& job, const std::exception_ptr& failure) {
      line.advance(1);
      try {
        std::rethrow_exception(failure);
      } catch (const error& cause) {
        // A missing compiler or an unknown target is no one kernel's fault.
        if (cause.code() == errc::feature_not_supported) throw;
        const std::scoped_lock lock{mutex};
        failures.emplace(fmt::format("{} for {}: {}", shown_name(job.wanted.kernel->function.metadata.name),
                                     job.wanted.target.name, cause.what()),
                         cause.code());
      }
    };
    jit::compile_together(jobs, compilers, settings_, {compiled, failed});
    return failures;
  }

  support::settings settings_;
  std::map<cache::digest, jit::request> wanted_;
  cache::bundle result_;
};

std::vector<jit::target> parse_targets(const std::vector<std::string>& names) {
  std::vector<jit::target> targets;
  for (const std::string& name : names) {
    const std::optional<jit::target> parsed = parse_target(name);
    if (!parsed)
      throw error{errc::invalid,
                  fmt::format("--target: {} is not a GPU architecture such as sm_90", shown_name(name))};
    targets.push_back(*parsed);
  }
  return targets;
}

void report(const context& c, std::string_view verb, const cache::bundle& shipped,
            const std::string& destination, std::uint64_t size_bytes) {
  std::size_t entries = 0;
  std::set<std::string> names;
  std::set<std::string> targets;
  for (const cache::program& p : shipped.programs) {
    entries += p.entries.size();
    targets.insert(p.target.name);
    for (const cache::entry& e : p.entries) names.insert(e.metadata.name);
  }
  if (c.json) {
    print_json({{"path", destination},
                {"kernels", names.size()},
                {"entries", entries},
                {"targets", targets},
                {"size_bytes", size_bytes}});
    return;
  }
  print_text(fmt::format("{} {} of {} for {} ({}) to {}", verb, count_of(entries, "variant", "variants"),
                         count_of(names.size(), "kernel", "kernels"), plain_text(targets),
                         support::format_size(size_bytes), destination));
}

}  // namespace

exit_code export_bundle(const context& c, const export_options& options) {
  const std::vector<jit::target> targets = parse_targets(options.targets);
  bundle_builder builder{c};
  std::vector<std::shared_ptr<const cache::program>> programs;
  mention(for_each_entry(c, options.filter, [&](const found_entry& found) {
    const jit::request launched = bundle_builder::request_of(*found.program, *found.entry);
    for (const jit::target& t : targets.empty() ? std::vector{launched.target} : targets)
      builder.want(launched, t);
    if (programs.empty() || programs.back() != found.program) programs.push_back(found.program);
  }));
  if (programs.empty()) throw negative_answer{fmt::format("{} has no entries to export", place_of(c))};
  for (const auto& p : programs) builder.offer(*p);
  const cache::bundle shipped = builder.finish(options.skip_unsupported);
  if (shipped.programs.empty()) throw negative_answer{"no kernel is left to export"};
  cache::write_bundle(options.output, shipped);
  report(c, "Exported", shipped, options.output, file_size(options.output));
  return exit_code::success;
}

exit_code import_bundle(const context& c, const std::filesystem::path& path, bool dry_run) {
  const cache::directory folder = directory_of(c);
  const cache::bundle given = cache::read_bundle(path);
  bundle_builder builder{c};
  cache::bundle ready;
  for (progress line{"Checking programs", given.programs.size()}; const cache::program& p : given.programs) {
    const bool usable = p.build == jit::build_id();
    for (const cache::entry& e : p.entries) {
      try {
        const jit::request stored = bundle_builder::request_of(p, e);
        if (!usable) builder.want(stored, p.target);
      } catch (const error& defect) {
        throw error{errc::invalid,
                    fmt::format("entry {} of {} is damaged: {}", e.key.hex(), path.string(), defect.what())};
      }
    }
    if (usable) ready.programs.push_back(p);
    line.advance(1);
  }
  if (ready.programs.size() != given.programs.size()) {
    print_note(path.string() + " is from another build of kerjit: compiling its kernels again from their IR");
  }
  std::ranges::move(builder.finish(false).programs, std::back_inserter(ready.programs));

  const std::uint64_t size_bytes = cache::encode(ready).size() + ready.programs.size() * cache::header_bytes;
  if (size_bytes > cache::kept_by_eviction(cache::room_for_entries(c.settings.cache_max_bytes))) {
    throw error{
        errc::invalid,
        fmt::format("the bundle needs {}, which a cache of {} would not keep: raise KERJIT_CACHE_MAX_SIZE",
                    support::format_size(size_bytes), support::format_size(c.settings.cache_max_bytes))};
  }
  for (progress line{"Writing files", dry_run ? 0 : ready.programs.size()};
       cache::program & p : ready.programs) {
    p.bundled = true;
    if (!dry_run && !folder.write(p, c.settings.cache_max_bytes))
      throw error{errc::invalid, "a program is too large for the cache"};
    line.advance(1);
  }
  report(c, dry_run ? "Would import" : "Imported", ready, place_of(c), size_bytes);
  return exit_code::success;
}

}  // namespace kerjit::tool
