#include "runtime/fusion/job.hpp"

#include <kerjit/error.hpp>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>

#include "jit/passes/canonicalize.hpp"
#include "support/bounded_cache.hpp"
#include "support/default_arithmetic.hpp"

namespace kerjit::runtime {
namespace {

/// Those of one device.
struct known_patterns {
  std::mutex mutex;
  support::bounded_cache<std::string, std::shared_ptr<fused_kernel>> kernels{{512}};
  support::bounded_cache<std::size_t> seen{{4096}};
  support::bounded_cache<std::string> logged{{4096}};
};

variant_query query_of(const proposal& wanted, device_state& device) {
  return {device, wanted.facts, wanted.constants};
}

}  // namespace

detail::shared<kernel_state> kernel_from(ir::function joined) {
  try {
    return detail::shared<kernel_state>{new kernel_state{jit::from_canonical(std::move(joined))}};
  } catch (const error&) {
    return {};  // Together they pass a limit that each keeps alone.
  }
}

launch_options range_of(std::span<const std::byte> arguments) {
  ir::launch_values values;
  std::memcpy(&values, arguments.data(), sizeof values);
  return {.global_size = values.global_size, .global_offset = values.global_offset};
}

void proposal::plan(device_state& device, const launch_options& options) {
  launch_plan planned{device, *source->kernel, options, arguments.bytes().data()};
  facts = planned.query().facts;
  constants = arguments.bytes();
  bind = [planned](variant_pointer& variant) mutable { return planned.bind(variant); };
}

std::size_t joined_argument_bytes(const command_list& work, std::size_t reduction, std::size_t neighbour) {
  return work.note_of(reduction).kernel->metadata().argument_bytes +
         work.note_of(neighbour).kernel->metadata().argument_bytes - sizeof(ir::launch_values);
}

proposal join_to_reduction(device_state& device, const command_list& work, std::size_t reduction,
                           std::size_t neighbour, std::shared_ptr<fused_kernel> source) {
  const std::size_t all_bytes = joined_argument_bytes(work, reduction, neighbour);
  const std::size_t own_bytes = work.note_of(reduction).kernel->metadata().argument_bytes;
  proposal both{{std::min(reduction, neighbour), std::max(reduction, neighbour)},
                std::move(source),
                traced_block{all_bytes}};
  work.copy_arguments(reduction, 0, own_bytes, both.arguments, 0);
  work.copy_arguments(neighbour, sizeof(ir::launch_values), all_bytes - own_bytes, both.arguments, own_bytes);

  const backend::launch_command& launch = *work.launch_at(reduction);
  launch_options options = range_of(work.arguments_of(reduction));
  std::ranges::copy(launch.local_size, options.local_size.begin());
  options.has_clusters = launch.cluster[0] != 0;
  if (options.has_clusters) std::ranges::copy(launch.cluster, options.cluster_size.begin());
  both.plan(device, options);
  both.bind = [launch, check = std::move(both.bind)](variant_pointer& variant) {
    backend::launch_command same = launch;
    same.code = check(variant).code;
    return same;
  };
  return both;
}

void abandoned_reads::add(const memory_access& access) {
  const auto first = std::ranges::upper_bound(abandoned_, access.begin, {}, &ir::byte_range::end);
  for (auto next = first; next != abandoned_.end() && next->meets(access); ++next)
    ++counts_[next - abandoned_.begin()];
}

std::size_t abandoned_reads::count_at(std::uint64_t address) const {
  const auto around = std::ranges::upper_bound(abandoned_, address, {}, &ir::byte_range::end);
  return around != abandoned_.end() && around->begin <= address ? counts_[around - abandoned_.begin()]
                                                                : SIZE_MAX;
}

abandoned_reads remaining_reads(const command_list& work, std::span<proposal> chains, const fusion_job& job) {
  abandoned_reads reads{job.abandoned};
  std::vector<memory_access> accesses;
  auto next = chains.begin();
  for (std::size_t n = 0; !job.abandoned.empty() && n < work.size(); ++n) {
    if (next != chains.end() && next->members.front() == n) {
      list_accesses(next->source->kernel->metadata(), next->arguments.bytes(), accesses);
      n = next++->members.back();
    } else {
      work.list_accesses(n, accesses);
    }
    for (const memory_access& each : accesses) {
      if (each.reads) reads.add(each);
    }
  }
  return reads;
}

std::shared_ptr<fused_kernel> fusion_job::kernel_for(const pattern_key& key, const kernel_maker& make,
                                                     bool must_recur) {
  auto& known = device.attached().get<known_patterns>();
  const auto if_usable = [](const std::shared_ptr<fused_kernel>& found) {
    return found->kernel && !found->has_failed ? found : nullptr;
  };
  std::vector<std::shared_ptr<fused_kernel>>
      evicted;  // Dropped after the lock, as that calls into the device's queues.
  const std::scoped_lock lock{known.mutex};
  if (const auto* found = known.kernels.find(key.bytes())) return if_usable(*found);
  const std::size_t hash = std::hash<std::string>{}(key.bytes());
  if (must_recur && patience_ == patience::none && known.seen.find(hash) == nullptr) {
    known.seen.add(hash);
    result_.is_final = false;
    return nullptr;
  }
  const auto made = std::make_shared<fused_kernel>();
  const support::default_arithmetic folding;
  made->kernel = make();
  evicted = known.kernels.add(key.bytes(), made);
  return if_usable(made);
}

void fusion_job::depend_on(const command_list& work, std::size_t n, std::span<const std::uint32_t> offsets) {
  for (const std::uint32_t offset : offsets) {
    const std::uint32_t word = work.source_of(work.note_of(n).first_word + (offset / 8));
    if (word != traced_block::no_source) result_.deciding_words.push_back(word);
  }
}

void fusion_job::log(std::string_view kernel, const std::string& news) const {
  if (!logs()) return;
  auto& known = device.attached().get<known_patterns>();
  std::string line = std::string{kernel} + '\n' + news;
  const std::scoped_lock lock{known.mutex};
  if (known.logged.find(line) == nullptr) device.engine().events().log(kernel, news);
  known.logged.add(std::move(line));
}

std::nullopt_t fusion_job::keep_from_reduction(const command_list& work, std::size_t n,
                                               std::string_view cause) const {
  if (logs())
    log(work.kernel_of(n).name, "not joined to the reduction beside it, because " + std::string{cause});
  return std::nullopt;
}

void fusion_job::give_up(const proposal& wanted, std::string_view cause) const {
  wanted.source->has_failed = true;
  log(wanted.source->kernel->metadata().name,
      "not fused, because of this failure: " + std::string{cause.substr(0, cause.find('\n'))});
}

variant_pointer fusion_job::accept(const proposal& wanted, const jit::outcome& compiled) {
  try {
    if (compiled.failure) std::rethrow_exception(compiled.failure);
    return wanted.source->kernel->add(query_of(wanted, device), compiled.artifact);
  } catch (const error& failure) {
    give_up(wanted, failure.what());
    return nullptr;
  }
}

std::vector<variant_pointer> fusion_job::variants_for(std::span<const proposal> proposals) {
  std::vector<variant_pointer> variants;
  std::vector<std::size_t> missing;
  std::vector<jit::request> requests;
  for (const proposal& each : proposals) {
    if (variants.emplace_back(each.source->kernel->find(query_of(each, device)))) continue;
    missing.push_back(variants.size() - 1);
    requests.push_back(each.source->kernel->request(query_of(each, device)));
  }
  if (missing.empty()) return variants;
  const bool waits = patience_ == patience::waits_for_compiler;
  const std::vector<jit::outcome> outcomes =
      waits ? device.engine().get(requests) : std::vector<jit::outcome>{};
  // Loading code can wait for the whole GPU, and a kernel there may be waiting for this thread's next work.
  const bool may_load =
      waits || std::ranges::none_of(device.streams().all(), &ordered_stream::may_be_spinning);
  for (std::size_t n = 0; n < missing.size(); ++n) {
    const std::optional<jit::outcome> compiled =
        waits ? outcomes[n] : device.engine().get_if_ready(requests[n]);
    if (compiled && may_load) {
      variants[missing[n]] = accept(proposals[missing[n]], *compiled);
    } else {
      result_.is_final = false;
    }
  }
  return variants;
}

bool fusion_job::apply(const command_list& work, std::vector<proposal> proposals) {
  struct replacement {
    const proposal* by = nullptr;
    backend::launch_command launch;
    launch_note note;
  };
  std::vector<variant_pointer> variants = variants_for(proposals);
  std::vector<replacement> accepted;
  for (std::size_t n = 0; n < proposals.size(); ++n) {
    if (!variants[n]) continue;
    const proposal& own = proposals[n];
    try {
      const backend::launch_command launch = own.bind(variants[n]);
      const auto kernel = own.facts.side_by_side != 0 ? detail::shared<kernel_state>{} : own.source->kernel;
      accepted.push_back({&own, launch, {.variant = variants[n], .kernel = kernel, .options = own.promises}});
    } catch (const error& failure) {
      give_up(own, failure.what());
      continue;
    }
    if (logs()) {
      log(own.source->kernel->metadata().name,
          own.facts.side_by_side != 0
              ? "fused: " + std::to_string(own.members.size()) + " launches run side by side"
              : "fused into one kernel");
    }
  }
  if (accepted.empty()) return false;

  std::vector<const replacement*> replaced(work.size());
  for (const replacement& each : accepted) {
    for (const std::size_t n : each.by->members) replaced[n] = &each;
  }
  command_list fused;
  for (std::size_t n = 0; n < work.size(); ++n) {
    if (replaced[n] == nullptr) {
      fused.add_from(work, n, n > 0 && replaced[n - 1] == nullptr);
    } else if (replaced[n]->by->members.front() == n) {
      fused.add_fused(replaced[n]->launch, replaced[n]->note, replaced[n]->by->arguments);
    }
  }
  result_.work = std::move(fused);
  return true;
}

}  // namespace kerjit::runtime
