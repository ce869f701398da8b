#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/backend/messages.hpp"
#include "runtime/fusion/job.hpp"
#include "runtime/fusion/places.hpp"
#include "support/words.hpp"

namespace kerjit::runtime {
namespace {

using jit::fusion::chain;
using jit::fusion::link;

/// It divides the pieces of a batch, which so have few patterns.
constexpr std::size_t longest_chain = 32;
/// It bounds the time of a compile.
constexpr std::uint64_t heaviest_chain = 2048;

/// Above this a loop would cost the other links more, by keeping each thread to one item, than their launches
/// do.
constexpr std::uint64_t most_items_beside_loops = 1 << 18;

struct argument_source {
  std::size_t command;
  const ir::parameter* parameter;
};

/// A chain whose stores have yet to be weighed.
struct found_chain {
  std::size_t first;
  chain pattern;
  std::vector<place> places;
  std::vector<argument_source> sources;  ///< For each parameter of the joined kernel.
};

class chain_finder {
 public:
  chain_finder(const command_list& work, fusion_job& job) : work_{work}, job_{job} {}

  std::vector<found_chain> run() {
    std::vector<found_chain> found;
    for (std::size_t first = 0; first + 1 < work_.size();) {
      if (!are_alike(first, first + 1)) {
        ++first;
        continue;
      }
      chain_places places{range_of(work_.arguments_of(first)).global_size};
      const std::vector<const link*> links = longest_from(first, places);
      // Launches that share nothing gain little. The last part may go on, once it is rid of those before it.
      std::size_t done = 0;
      while (done < links.size()) {
        const std::size_t end = places.end_of_sharing(done);
        if (end == links.size() && done > 0) break;
        if (end - done > 1)
          found.push_back(describe(first + done, std::span{links}.subspan(done, end - done), places));
        if (end < links.size()) explain(first + end, "they have no elements in common");
        done = end;
      }
      first += std::max<std::size_t>(done, 1);
    }
    return found;
  }

 private:
  void explain(std::size_t n, std::string_view cause) const {
    if (job_.logs())
      job_.log(work_.kernel_of(n).name, fmt::format("not chained to {} before it, because {}",
                                                    support::quote(work_.kernel_of(n - 1).name), cause));
  }

  [[nodiscard]] std::string range_text(std::size_t n) const {
    const launch_options range = range_of(work_.arguments_of(n));
    const std::uint32_t rank = work_.kernel_of(n).rank;
    return runtime::describe(range.global_size, rank) +
           (range.global_offset != backend::extents{}
                ? " from " + runtime::describe(range.global_offset, rank)
                : "");
  }

  [[nodiscard]] bool are_alike(std::size_t a, std::size_t b) const {
    if (work_.launch_at(a) == nullptr || work_.launch_at(b) == nullptr) {
      if (job_.logs() && work_.launch_at(b) != nullptr)
        job_.log(work_.kernel_of(b).name,
                 "not chained to earlier launches, because a copy, a fill or a loop's edge comes before it");
      return false;
    }
    for (const std::size_t n : {a, b}) {
      const std::string_view obstacle = obstacle_to_linking(work_, n);
      if (obstacle.empty()) continue;
      // A reduction joins its neighbours in other ways, which give their own reasons.
      if (job_.logs() && work_.note_of(n).options.single_pass_size == 0)
        job_.log(work_.kernel_of(n).name, fmt::format("not chained to its neighbours, because {}", obstacle));
      return false;
    }
    const bool have_one_range = work_.kernel_of(a).rank == work_.kernel_of(b).rank &&
                                std::memcmp(work_.arguments_of(a).data(), work_.arguments_of(b).data(),
                                            offsetof(ir::launch_values, fault_record)) == 0;
    if (!have_one_range && job_.logs())
      explain(b, fmt::format("their ranges are {} and {}", range_text(a), range_text(b)));
    return have_one_range;
  }

  std::vector<const link*> longest_from(std::size_t first, chain_places& places) {
    const std::uint64_t items = backend::product(range_of(work_.arguments_of(first)).global_size);
    std::vector<const link*> links;
    std::uint64_t weight = 0;
    bool has_long_functions = false;
    std::size_t argument_bytes = sizeof(ir::launch_values);
    for (std::size_t n = first;
         n < work_.size() && links.size() < longest_chain && (n == first || are_alike(n - 1, n)); ++n) {
      jit::fusion::link_maker& maker = work_.note_of(n).kernel->links();
      const link& next = maker.for_launch(work_.arguments_of(n));
      job_.depend_on(work_, n, maker.guards().argument_offsets());
      job_.depend_on(work_, n, next.addresses.argument_offsets());
      weight += next.weight;
      // A CPU overlaps the functions of neighbouring vectors only if no others lie between them.
      const bool is_too_slow =
          !job_.device.has().item_threads && has_long_functions && next.has_long_functions;
      has_long_functions |= next.has_long_functions;
      argument_bytes += next.f.metadata.argument_bytes - sizeof(ir::launch_values);
      std::string_view cause;
      if (items > most_items_beside_loops && n > first && next.has_loops != links.back()->has_loops) {
        cause = "only one has a loop, which would slow the other down";
      } else if (is_too_slow) {
        cause = "the CPU runs their long functions faster apart";
      } else if (weight > heaviest_chain || argument_bytes > most_argument_bytes) {
        cause = "the kernel would be too large";
      } else if (const auto verdict = places.add(next, work_.arguments_of(n));
                 verdict != chain_places::verdict::added) {
        cause = verdict == chain_places::verdict::full
                    ? "the kernel would touch too many places"
                    : "their indices do not show that each item touches only its own elements";
      }
      if (!cause.empty() && n > first) explain(n, cause);
      if (!cause.empty()) break;
      links.push_back(&next);
    }
    return links;
  }

  [[nodiscard]] found_chain describe(std::size_t first, std::span<const link* const> links,
                                     const chain_places& longest) const {
    chain_places own{range_of(work_.arguments_of(first)).global_size};
    const bool is_longest = longest.holds_just(links.size());
    for (std::size_t n = 0; !is_longest && n < links.size(); ++n)
      own.add(*links[n], work_.arguments_of(first + n));
    const chain_places& places = is_longest ? longest : own;
    found_chain found{first,
                      {{links.begin(), links.end()}, {}, places.cells()},
                      {places.places().begin(), places.places().end()},
                      {}};
    // Memory goes first, where each parameter has a bit of its own in the launch's wait mask.
    for (const bool takes_memory : {true, false}) {
      std::size_t k = 0;
      for (std::size_t n = 0; n < links.size(); ++n) {
        for (const ir::parameter& each : links[n]->f.metadata.parameters) {
          if (takes_memory) found.pattern.slots.emplace_back();
          if (each.is_global_memory() == takes_memory)
            found.pattern.slots[k] = slot_for({first + n, &each}, found.sources);
          ++k;
        }
      }
    }
    return found;
  }

  std::uint16_t slot_for(const argument_source& wanted, std::vector<argument_source>& sources) const {
    const auto bytes_of = [&](const argument_source& one) {
      return work_.arguments_of(one.command).subspan(one.parameter->offset, one.parameter->size_bytes);
    };
    const auto is_same = [&](const argument_source& other) {
      const ir::parameter& a = *wanted.parameter;
      const ir::parameter& b = *other.parameter;
      return a.kind == b.kind && a.size_bytes == b.size_bytes && a.element_bytes == b.element_bytes &&
             a.element_alignment == b.element_alignment &&
             std::memcmp(bytes_of(wanted).data(), bytes_of(other).data(), a.size_bytes) == 0;
    };
    const auto slot =
        (wanted.parameter->is_global_memory() ? std::ranges::find_if(sources, is_same) : sources.end()) -
        sources.begin();
    if (slot == std::ssize(sources)) sources.push_back(wanted);
    return static_cast<std::uint16_t>(slot);
  }

  const command_list& work_;
  fusion_job& job_;
};

std::shared_ptr<fused_kernel> joined(const chain& pattern, fusion_job& job) {
  pattern_key key{'c'};
  key.add(pattern.links.size()).add(pattern.unstored_cells);
  for (const link* each : pattern.links) key.add(each->serial);
  key.add(std::span{pattern.slots}).add(std::span{pattern.cells});
  return job.kernel_for(
      key, [&] { return kernel_from(jit::fusion::join_chain(pattern)); }, pattern.unstored_cells == 0);
}

proposal propose(const found_chain& found, std::shared_ptr<fused_kernel> source, const command_list& work) {
  const ir::metadata& kernel = source->kernel->metadata();
  proposal made{{}, std::move(source), traced_block{kernel.argument_bytes}};
  for (std::size_t n = 0; n < found.pattern.links.size(); ++n) made.members.push_back(found.first + n);
  auto slot = kernel.parameters.begin();
  for (const auto& [command, parameter] : found.sources)
    work.copy_arguments(command, parameter->offset, ir::round_up(parameter->size_bytes, 8), made.arguments,
                        slot++->offset);
  return made;
}

}  // namespace

std::string_view obstacle_to_linking(const command_list& work, std::size_t n) {
  const launch_note& note = work.note_of(n);
  if (!note.kernel) return "it comes from another graph";
  if (const std::string_view own = note.kernel->links().obstacle(); !own.empty()) return own;
  if (note.options.independent || note.options.group_size_hint > 0 || work.launch_at(n)->local_bytes != 0)
    return "its launch has properties";
  return work.launch_at(n)->uses_pinned ? "it uses the host's memory" : "";
}

std::vector<proposal> find_chains(const command_list& work, fusion_job& job) {
  std::vector<found_chain> chains;
  std::vector<proposal> proposals;
  for (found_chain& each : chain_finder{work, job}.run()) {
    std::shared_ptr<fused_kernel> source = joined(each.pattern, job);
    if (!source) continue;
    proposals.push_back(propose(each, std::move(source), work));
    chains.push_back(std::move(each));
  }
  const abandoned_reads reads = remaining_reads(work, proposals, job);
  for (std::size_t n = 0; n < chains.size(); ++n) {
    chain& pattern = chains[n].pattern;
    for (std::size_t cell = 0; cell < chains[n].places.size(); ++cell) {
      const place& own = chains[n].places[cell];
      if (own.is_written && own.is_cell() && reads.count_at(own.bytes.begin) == 0)
        pattern.unstored_cells |= std::uint64_t{1} << cell;
    }
    if (pattern.unstored_cells != 0) proposals[n].source = joined(pattern, job);
    if (proposals[n].source) proposals[n].plan(job.device, range_of(work.arguments_of(chains[n].first)));
  }
  std::erase_if(proposals, [](const proposal& each) { return !each.source; });
  return proposals;
}

}  // namespace kerjit::runtime
