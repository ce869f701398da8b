#include "jit/engine/engine.hpp"

#include <fmt/core.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>

#include "jit/build_id.hpp"
#include "jit/cache/bundle_file.hpp"
#include "jit/cache/disk_cache.hpp"
#include "jit/cache/encoding.hpp"
#include "jit/cache/key.hpp"
#include "jit/cache/memory_cache.hpp"
#include "jit/checks/checks.hpp"
#include "jit/engine/compile_ahead.hpp"
#include "jit/engine/compile_log.hpp"
#include "jit/engine/compile_together.hpp"
#include "jit/variants/bundle_variants.hpp"
#include "support/compiler_threads.hpp"
#include "support/process.hpp"

namespace kerjit::jit {

struct engine::state {
  /// Empty until the thread that claimed its key settles it. Guarded by `mutex`.
  using ticket = std::shared_ptr<outcome>;

  state(const support::settings& s, toolchain available)
      : configuration{s},
        compilers{std::move(available)},
        disk{s},
        memory{s.memory_cache_variants, s.memory_cache_bytes} {}

  [[nodiscard]] cache::digest key_of(const request& r, const launch_facts& facts) const {
    return cache::key_of(r.kernel->function, {facts, r.variant.constants}, r.target, configuration.compile);
  }

  /// Appends a job to `claimed` if neither memory nor another thread has the variant.
  ticket claim(const request& wanted, std::vector<compile_job>& claimed) {
    const cache::digest key = key_of(wanted, wanted.variant.facts);
    const std::scoped_lock lock{mutex};
    if (auto found = memory.find(key)) {
      log.found_in_memory(wanted);
      return std::make_shared<outcome>(outcome{std::move(found), nullptr});
    }
    ticket& pending = in_flight[key];
    if (!pending) {
      pending = std::make_shared<outcome>();
      claimed.push_back({wanted, key, {}});
    }
    return pending;
  }

  void settle(const cache::digest& key, outcome result) {
    const std::scoped_lock lock{mutex};
    if (auto pending = in_flight.extract(key)) *pending.mapped() = std::move(result);
    settled.notify_all();
  }

  /// From memory, which gets all of a program's kernels when one is read, or else from disk. If the entry
  /// there is another compiler's, `stale_compiler` names it.
  std::shared_ptr<const artifact> load(const cache::digest& key, std::string& stale_compiler) {
    std::unique_lock lock{mutex};
    if (auto found = memory.find(key)) return found;
    lock.unlock();
    // A hit would leave nothing to dump.
    std::optional<cache::program> stored =
        configuration.dump_directory.empty() ? disk.find(key) : std::nullopt;
    if (!stored) return nullptr;
    const std::string installed =
        stored->bundled || support::is_exiting() ? "" : compilers.identity(stored->target.backend);
    if (!installed.empty() && installed != stored->compiler) {
      stale_compiler = stored->compiler;
      return nullptr;
    }
    const auto artifacts = std::make_shared<const artifact_set>(std::move(*stored));
    lock.lock();
    memory.add(artifacts, provenance::disk);
    return memory.find(key);
  }

  [[nodiscard]] bool can_compile(backend which) const {
    return !support::is_exiting() && !compilers.identity(which).empty();
  }

  /// With no compiler, a more general variant will do.
  std::shared_ptr<const artifact> load_for(compile_job& job) {
    auto found = load(job.key, job.replaced_compiler);
    if (found || can_compile(job.wanted.target.backend)) return found;
    for (const launch_facts& facts : weaker_facts(job.wanted)) {
      if (auto general = load(key_of(job.wanted, facts), job.replaced_compiler)) return general;
    }
    return nullptr;
  }

  void publish(cache::program compiled) {
    log.compiled(compiled,
                 compilers.compiler_for(compiled.target.backend).remark_on(compiled.compiler_options));
    const auto artifacts = std::make_shared<const artifact_set>(std::move(compiled));
    {
      const std::scoped_lock lock{mutex};
      memory.add(artifacts, provenance::compiler);
    }
    for (const auto& [key, made] : artifacts->by_key) settle(key, {{artifacts, &made}, nullptr});
  }

  void keep(cache::program compiled) {
    log.trace_compile(compiled, "compile");
    disk.store(compiled);
    publish(std::move(compiled));
  }

  bool keep_if_compiled_ahead(const compile_job& job) {
    std::optional<cache::program> compiled = ahead.take(job);
    if (!compiled) return false;
    // With the entries that were needed earlier, so that they all share one file; and where a write past the
    // process's limit raises no signal.
    support::run_on_compiler_threads(1, [&](std::size_t) { disk.store(*compiled); });
    compiled->entries.erase(compiled->entries.begin(), compiled->entries.end() - 1);
    log.found_ahead(job);
    publish(std::move(*compiled));
    return true;
  }

  /// Adds to "there is no compiler" why a bundle did not help.
  std::exception_ptr explained(const compile_job& job, std::exception_ptr failure) {
    if (!compilers.identity(job.wanted.target.backend).empty()) return failure;
    const std::scoped_lock lock{mutex};
    try {
      std::rethrow_exception(failure);
    } catch (const error& cause) {
      return std::make_exception_ptr(error{cause.code(), cause.what() + unusable_bundles});
    } catch (...) {
      return failure;
    }
  }

  /// Returns the jobs that it had to compile and that nothing had foreseen.
  std::vector<compile_job> load_or_compile(std::span<compile_job> claimed) {
    std::vector<compile_job> missing;
    std::vector<compile_job> unforeseen;
    for (compile_job& job : claimed) {
      const auto start = support::event_log::clock::now();
      if (auto found = load_for(job)) {
        log.found_on_disk(job, start);
        settle(job.key, {std::move(found), nullptr});
        continue;
      }
      log.missing(job);
      if (!ahead.progress_of(job.key)) unforeseen.push_back(job);
      job.demand = ahead.need(job, claimed.size() == 1);
      if (!keep_if_compiled_ahead(job)) missing.push_back(job);
    }
    const auto failed = [this](const compile_job& job, std::exception_ptr failure) {
      // It may have been given up because the background was sooner.
      if (!keep_if_compiled_ahead(job)) settle(job.key, {nullptr, explained(job, std::move(failure))});
    };
    if (!missing.empty()) {
      compile_together(missing, compilers, configuration,
                       {[this](cache::program compiled) { keep(std::move(compiled)); }, failed});
    }
    for (const compile_job& job : claimed) ahead.forget(job);
    return unforeseen;
  }

  std::vector<outcome> get(std::span<const request> requests, std::vector<compile_job>& unforeseen) {
    std::vector<ticket> tickets;
    std::vector<compile_job> claimed;
    try {
      for (const request& wanted : requests) tickets.push_back(claim(wanted, claimed));
      unforeseen = load_or_compile(claimed);
    } catch (...) {
      // Other threads wait for what this one claimed.
      for (const compile_job& job : claimed) settle(job.key, {nullptr, std::current_exception()});
      throw;
    }
    std::vector<outcome> outcomes;
    std::unique_lock lock{mutex};
    for (const ticket& result : tickets) {
      settled.wait(lock, [&] { return result->artifact || result->failure; });
      outcomes.push_back(*result);
    }
    return outcomes;
  }

  /// With one core, a guess could only take it from the program. A dump should hold just what was launched.
  [[nodiscard]] bool may_guess() const {
    return configuration.compile_ahead && configuration.dump_directory.empty() && support::usable_cores() > 1;
  }

  bool is_being_compiled(const cache::digest& key) {
    const std::scoped_lock lock{mutex};
    return in_flight.contains(key);
  }

  bool is_in_memory(const cache::digest& key) {
    const std::scoped_lock lock{mutex};
    return memory.has(key);
  }

  /// After a change of compiler the disk cache is stale, and its files do not count.
  void guess(std::span<const request> likely, bool is_disk_stale) {
    std::vector<compile_job> jobs;
    for (const request& each : likely) {
      const cache::digest key = key_of(each, each.variant.facts);
      if (!is_being_compiled(key) && !is_in_memory(key) && (is_disk_stale || !disk.has(key)))
        jobs.push_back({each, key, {}});
    }
    if (jobs.empty() || !can_compile(jobs.front().wanted.target.backend)) return;
    compilers.compiler_for(jobs.front().wanted.target.backend).prepare();
    ahead.guess(jobs);
  }

  const support::settings configuration;
  const toolchain compilers;
  const disk_cache disk;
  const support::event_log notes{configuration};
  compile_log log{configuration, notes};

  support::fork_guard no_fork;
  std::mutex mutex;
  std::condition_variable settled;
  memory_cache memory;
  std::map<cache::digest, ticket> in_flight;
  std::string unusable_bundles;
  compile_ahead ahead{compilers, configuration, log};
};

support::settings read_settings() {
  return support::settings::from_environment({optional_passes(), checks::kind_names});
}

engine::engine(const support::settings& configuration)
    : engine{configuration, toolchain::installed(configuration)} {}

engine::engine(const support::settings& configuration, toolchain compilers)
    : state_{std::make_unique<state>(configuration, std::move(compilers))} {
  for (const std::filesystem::path& path : configuration.bundles) add_bundle(path);
}

engine::~engine() = default;

std::vector<outcome> engine::get(std::span<const request> requests) {
  const std::scoped_lock inside{state_->no_fork};
  std::vector<compile_job> unforeseen;
  return state_->get(requests, unforeseen);
}

std::shared_ptr<const artifact> engine::get(const request& one, const guesser& likely) {
  const std::scoped_lock inside{state_->no_fork};
  std::vector<compile_job> unforeseen;
  const outcome result = state_->get({&one, 1}, unforeseen).front();
  if (result.failure) std::rethrow_exception(result.failure);
  // Only now, so that the guesses cannot have delayed it.
  if (likely && !unforeseen.empty() && state_->may_guess())
    state_->guess(likely(), !unforeseen.front().replaced_compiler.empty());
  return result.artifact;
}

std::optional<outcome> engine::get_if_ready(const request& one) {
  const std::scoped_lock inside{state_->no_fork};
  compile_job job{one, state_->key_of(one, one.variant.facts), {}};
  if (state_->is_being_compiled(job.key)) return std::nullopt;
  if (const auto progress = state_->ahead.progress_of(job.key)) {
    if (!progress->is_finished) return std::nullopt;
    if (progress->failure) return outcome{nullptr, progress->failure};
  } else if (!state_->load(job.key, job.replaced_compiler) && state_->can_compile(one.target.backend)) {
    prepare(one.target.backend);
    state_->ahead.order(job);
    return std::nullopt;
  }
  return get(std::span{&one, 1}).front();
}

void engine::guess(std::span<const request> likely) {
  const std::scoped_lock inside{state_->no_fork};
  if (state_->may_guess()) state_->guess(likely, false);
}

bool engine::is_first_run(std::string_view stage, std::uint64_t kernels_fingerprint) {
  const std::scoped_lock inside{state_->no_fork};
  if (const std::scoped_lock lock{state_->mutex}; state_->memory.has_bundles()) return false;
  cache::writer parts;
  parts.put(build_id());
  parts.put(state_->configuration.compile);
  parts.put(stage);
  parts.put(kernels_fingerprint);
  return state_->may_guess() && state_->disk.is_first_start(cache::digest::of(parts.bytes));
}

void engine::prepare(backend which) {
  const std::scoped_lock inside{state_->no_fork};
  if (const compiler* const chosen = state_->compilers.find(which)) chosen->prepare();
}

void engine::prepare_for(std::span<const request> requests) {
  const std::scoped_lock inside{state_->no_fork};
  for (const backend which : all_back_ends) {
    const auto needs_compiler = [&](const request& wanted) {
      std::string stale_compiler;
      return wanted.target.backend == which &&
             !state_->load(state_->key_of(wanted, wanted.variant.facts), stale_compiler);
    };
    const compiler* const chosen = state_->compilers.find(which);
    if (chosen != nullptr && chosen->must_be_prepared() && std::ranges::any_of(requests, needs_compiler))
      chosen->prepare();
  }
}

void engine::add_bundle(const std::filesystem::path& path) {
  cache::bundle shipped = cache::read_bundle(path);
  const std::scoped_lock inside{state_->no_fork};
  const std::scoped_lock lock{state_->mutex};
  const auto other_build = [](const cache::program& p) { return p.build != build_id(); };
  if (std::erase_if(shipped.programs, other_build) != 0) {
    state_->unusable_bundles += fmt::format(
        "\nThe bundle {} is from another build of kerjit: rebuild it with `kerjit-cache import` and "
        "`export`.",
        path.string());
  }
  for (cache::program& p : shipped.programs)
    state_->memory.add(std::make_shared<const artifact_set>(std::move(p)), provenance::bundle);
}

const support::event_log& engine::events() const { return state_->notes; }

statistics engine::stats() const {
  const std::scoped_lock inside{state_->no_fork};
  const std::scoped_lock lock{state_->mutex};
  return state_->memory.stats();
}

}  // namespace kerjit::jit
