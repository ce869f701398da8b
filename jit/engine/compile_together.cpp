#include "jit/engine/compile_together.hpp"

#include <kerjit/error.hpp>

#include <algorithm>
#include <chrono>
#include <map>

#include "dsl/ir/print.hpp"
#include "dsl/ir/rounding.hpp"
#include "jit/analysis/gpu/pieces.hpp"
#include "jit/build_id.hpp"
#include "jit/cache/ir_encoding.hpp"
#include "jit/engine/dump.hpp"
#include "support/compiler_threads.hpp"
#include "support/process.hpp"

namespace kerjit::jit {
namespace {

using job_group = std::vector<const compile_job*>;

constexpr std::size_t work_per_kernel = 100;
/// Whoever wants one kernel reads and loads its whole program.
constexpr std::size_t max_kernels_per_program = 64;
/// A larger kernel may be compiled with less optimisation, which its neighbours must not share.
constexpr std::size_t max_shared_work = 6000;

/// Deals one target's jobs, largest first, to the program with the least work.
void deal(job_group jobs, std::vector<job_group>& programs) {
  std::size_t total = 0;
  for (const compile_job* job : jobs) total += work_of(*job);
  const std::size_t worthwhile =
      total / traits_of(jobs.front()->wanted.target.backend).least_work_per_program;
  const std::size_t needed = ir::divide_up(jobs.size(), max_kernels_per_program);
  const std::size_t count = std::clamp(std::min(worthwhile, support::usable_cores()), needed, jobs.size());

  const std::size_t first = programs.size();
  programs.resize(first + count);
  std::multimap<std::size_t, std::size_t> by_work;
  for (std::size_t n = 0; n < count; ++n) by_work.emplace(0, first + n);
  std::ranges::sort(jobs, std::greater{}, [](const compile_job* job) { return work_of(*job); });
  for (const compile_job* job : jobs) {
    const auto [work, lightest] = *by_work.begin();
    by_work.erase(by_work.begin());
    programs[lightest].push_back(job);
    if (programs[lightest].size() < max_kernels_per_program) by_work.emplace(work + work_of(*job), lightest);
  }
}

std::vector<job_group> plan_programs(std::span<const compile_job> jobs) {
  std::map<std::string_view, job_group> by_target;
  std::vector<job_group> programs;
  for (const compile_job& job : jobs)
    (work_of(job) > max_shared_work ? programs.emplace_back() : by_target[job.wanted.target.name])
        .push_back(&job);
  for (auto& [name, group] : by_target) deal(std::move(group), programs);
  return programs;
}

std::int64_t microseconds(auto duration) {
  return std::chrono::duration_cast<std::chrono::microseconds>(duration).count();
}

struct lowered_job {
  const compile_job* job;
  std::string symbol;
  ir::function function;
  pass_observer observe;
};

struct program_builder {
  const toolchain* compilers;
  const support::settings* configuration;
  const compile_listener* listener;

  void build(const job_group& jobs) const {
    std::vector<lowered_job> kernels;
    for (const compile_job* job : jobs) {
      try {
        kernels.push_back(lower_job(*job));
      } catch (...) {
        listener->failed(*job, std::current_exception());
      }
    }
    // A kernel in pieces is assembled with an option that its neighbours must not share.
    const auto cut = std::ranges::partition(kernels, std::not_fn(has_pieces), &lowered_job::function);
    if (cut.begin() != kernels.begin()) compile_or_split({kernels.begin(), cut.begin()});
    for (const lowered_job& alone : cut) compile_or_split({&alone, 1});
  }

  [[nodiscard]] lowered_job lower_job(const compile_job& job) const {
    const auto& [kernel, wanted, for_target] = job.wanted;
    if (support::is_exiting()) {
      throw ir::kernel_error(
          errc::invalid, kernel->function.metadata,
          "it is not compiled yet, and nothing can be compiled once the process has begun to "
          "exit. Launch or precompile it before then");
    }
    if (job.demand() == demand::none) throw given_up();
    std::string symbol = symbol_for(kernel->function.metadata.name, job.key);
    const auto lines =
        configuration->compile.shows_lines() ? ir::source_lines::shown : ir::source_lines::hidden;
    pass_observer observe = dump{configuration->dump_directory, symbol}.observer(kernel->function, lines);
    ir::function lowered = lower(*kernel, wanted, for_target, configuration->compile, observe);
    return {&job, std::move(symbol), std::move(lowered), std::move(observe)};
  }

  /// Halves a program that fails, until the kernel at fault is alone.
  void compile_or_split(std::span<const lowered_job> kernels) const {
    cache::program compiled;
    try {
      compiled = compile(kernels);
    } catch (...) {
      if (kernels.size() == 1 ||
          greatest_demand(kernels, [](const lowered_job& k) { return k.job->demand; }) == demand::none) {
        for (const lowered_job& k : kernels) listener->failed(*k.job, std::current_exception());
      } else {
        compile_or_split(kernels.first(kernels.size() / 2));
        compile_or_split(kernels.subspan(kernels.size() / 2));
      }
      return;
    }
    listener->compiled(std::move(compiled));
  }

  [[nodiscard]] cache::program compile(std::span<const lowered_job> kernels) const {
    const target& for_target = kernels.front().job->wanted.target;
    const compiler& back_end = compilers->compiler_for(for_target.backend);
    std::vector<compile_input> inputs;
    for (const lowered_job& k : kernels) {
      inputs.push_back({&k.function,
                        k.job->wanted.variant.facts,
                        k.symbol,
                        configuration->compile.line_info,
                        dump{configuration->dump_directory, k.symbol}.source_writer(for_target),
                        {configuration->compile.disabled_passes, k.observe},
                        k.job->demand});
    }
    const auto start = std::chrono::steady_clock::now();
    compiled_program output = back_end.compile(inputs, for_target);
    cache::program result{
        .target = for_target,
        .options = configuration->compile,
        .build = std::string{build_id()},
        .compiler = back_end.identity(),
        .compiler_options = std::move(output.options),
        .created_us = microseconds(std::chrono::system_clock::now().time_since_epoch()),
        .compile_us = static_cast<std::uint64_t>(microseconds(std::chrono::steady_clock::now() - start)),
        .image = std::move(output.image),
        .entries = {}};
    for (std::size_t n = 0; n < kernels.size(); ++n) {
      const auto& [job, symbol, lowered, observe] = kernels[n];
      compiled_kernel& code = output.kernels.at(n);
      result.entries.push_back({job->key, cache::encode_ir(job->wanted.kernel->function), job->wanted.variant,
                                symbol, lowered.metadata, std::move(code), job->replaced_compiler});
    }
    return result;
  }
};

}  // namespace

std::size_t work_of(const compile_job& job) { return work_per_kernel + job.wanted.kernel->function.size(); }

void compile_together(std::span<const compile_job> jobs, const toolchain& compilers,
                      const support::settings& configuration, const compile_listener& listener) {
  const std::vector<job_group> programs = plan_programs(jobs);
  const program_builder builder{&compilers, &configuration, &listener};
  support::run_on_compiler_threads(programs.size(), [&](std::size_t n) { builder.build(programs[n]); });
}

void compile_here(std::span<const compile_job> jobs, const toolchain& compilers,
                  const support::settings& configuration, const compile_listener& listener) {
  job_group program;
  for (const compile_job& job : jobs) program.push_back(&job);
  program_builder{&compilers, &configuration, &listener}.build(program);
}

std::string symbol_for(std::string_view kernel_name, const cache::digest& key) {
  std::string symbol = "kj_";
  for (const char c : kernel_name.substr(0, 48)) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (plain || symbol.back() != '_') symbol += plain ? c : '_';
  }
  if (symbol.back() != '_') symbol += '_';
  return symbol + key.hex().substr(0, 12);
}

}  // namespace kerjit::jit
