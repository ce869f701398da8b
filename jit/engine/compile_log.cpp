#include "jit/engine/compile_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "jit/cache/ir_encoding.hpp"
#include "jit/variants/variant_choices.hpp"

namespace kerjit::jit {
namespace {

const std::string& name_of(const request& r) { return r.kernel->function.metadata.name; }

std::string describe(const request& r) {
  return fmt::format("variant ({}) for {}", describe(r.variant.facts), r.target.name);
}

std::string company_in(const cache::program& made) {
  return made.entries.size() > 1 ? fmt::format(" with {} more", made.entries.size() - 1) : "";
}

/// Why a GPU thread takes one item of a range, and moves one element at a time.
std::string why_not_coarsened(const request& r) {
  const ir::function& f = r.kernel->function;
  if (f.metadata.index != ir::index_kind::range) return "a kernel over an nd_item lays out its own threads";
  for (const ir::value v : f.values()) {
    if (prevents_coarsening(f[v].op))
      return fmt::format("of the {} at {}", ir::describe(f[v].op).name, f.where(v));
  }
  if (r.kernel->choices.items_per_thread == 1)
    return "its time goes into arithmetic, or it has no narrow accesses to widen";
  if (!r.variant.facts.small) return "the launch has a negative offset, or a range or span near or past 2^31";
  return "the range's rows are short";
}

}  // namespace

void compile_log::found_in_memory(const request& wanted) const {
  if (!is_on_) return;
  const support::event_log::clock::time_point now = support::event_log::clock::now();
  out_.trace({"cache", "memory hit: " + name_of(wanted), now, now, describe(wanted)});
}

void compile_log::found_on_disk(const compile_job& job, support::event_log::clock::time_point search_start) {
  if (!is_on_) return;
  const request& wanted = job.wanted;
  out_.trace({"cache", "disk hit: " + name_of(wanted), search_start, support::event_log::clock::now(),
              describe(wanted)});
  differences(wanted);
  out_.log(name_of(wanted), fmt::format("found {} in the cache, as {}", describe(wanted), job.key.hex()));
  log_vectorisation(wanted);
}

void compile_log::missing(const compile_job& job) {
  if (!out_.logs()) return;
  const std::string news = differences(job.wanted);
  out_.log(name_of(job.wanted),
           fmt::format("compiling {}: {}, and {}", describe(job.wanted),
                       news.empty() ? "this is its first use" : news, why_not_cached(job)));
  log_vectorisation(job.wanted);
}

void compile_log::compiled(const cache::program& made, std::string_view remark) const {
  if (!out_.logs()) return;
  const double milliseconds = static_cast<double>(made.compile_us) / 1000;
  for (const cache::entry& each : made.entries) {
    const resource_usage& usage = each.code.usage;
    out_.log(each.metadata.name,
             fmt::format("compiled {}{} in {:.1f} ms{}", each.symbol, company_in(made), milliseconds,
                         made.target.has().register_counts ? fmt::format(": {} registers, {} bytes spilled",
                                                                         usage.registers, usage.spill_bytes)
                                                           : ""));
    if (!each.metadata.tiling.summary.empty()) out_.log(each.metadata.name, each.metadata.tiling.summary);
    if (!remark.empty()) out_.log(each.metadata.name, remark);
  }
}

void compile_log::found_ahead(const compile_job& job) const {
  out_.log(name_of(job.wanted), "it was compiled ahead, in the background");
}

void compile_log::trace_compile(const cache::program& made, std::string_view activity) const {
  if (!out_.traces()) return;
  std::string details;
  for (const cache::entry& each : made.entries) {
    details +=
        fmt::format("{} ({}) for {}\n", each.metadata.name, describe(each.variant.facts), made.target.name);
  }
  const support::event_log::clock::time_point now = support::event_log::clock::now();
  out_.trace({"compile",
              fmt::format("{}: {}{}", activity, made.entries.front().metadata.name, company_in(made)),
              now - std::chrono::microseconds{made.compile_us}, now, details});
}

std::string compile_log::differences(const request& wanted) {
  const precedent now{cache::digest_of(wanted.kernel->function), wanted.variant, wanted.target};
  const std::scoped_lock lock{mutex_};
  const auto [known, is_first] = precedents_.try_emplace(name_of(wanted), now);
  const precedent before = std::exchange(known->second, now);
  if (is_first) return "";
  if (before.body != now.body)
    return "its code or a captured value differs from the last kernel of this name";
  if (before.target != now.target) return "it was last used on " + before.target.name;
  if (before.variant.constants != now.variant.constants) return "a constant parameter has a new value";
  if (before.variant.facts != now.variant.facts)
    return fmt::format("this launch does not suit the last variant ({})", describe(before.variant.facts));
  return "it is no longer in memory";
}

std::string compile_log::why_not_cached(const compile_job& job) const {
  if (!configuration_.dump_directory.empty()) return "KERJIT_DUMP bypasses the disk cache";
  if (configuration_.cache_mode == support::cache_mode::off || configuration_.cache_directory.empty())
    return "the disk cache is off";
  if (!job.replaced_compiler.empty()) return "the cached one was compiled by " + job.replaced_compiler;
  return fmt::format("the disk cache lacks it (kerjit-cache why {})", job.key.hex().substr(0, 12));
}

void compile_log::log_vectorisation(const request& wanted) const {
  // Where items are lanes, every kernel is vector code.
  if (!out_.logs() || !wanted.target.has().item_threads ||
      wanted.kernel->function.metadata.index == ir::index_kind::tiles)
    return;
  const variant_choices& choices = wanted.kernel->choices;
  std::string news =
      fmt::format("vectorised: each thread takes {} neighbouring items", choices.items_per_thread);
  if (walks(wanted.variant.facts.coarsening)) {
    news = "each thread may take a box of neighbouring items, which share their loads";
  } else if (wanted.variant.facts.coarsening == coarsening::spread) {
    news = fmt::format("not vectorised, because {}; each thread takes {} items, a warp's width apart",
                       choices.streams.empty() ? "its accesses are not all of the form a[i]"
                                               : "its arguments are not aligned alike",
                       choices.items_per_thread);
  } else if (wanted.variant.facts.coarsening == coarsening::none) {
    news = "not vectorised, because " + why_not_coarsened(wanted);
  }
  out_.log(name_of(wanted), news);
}

}  // namespace kerjit::jit
