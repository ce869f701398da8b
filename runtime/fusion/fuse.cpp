#include "runtime/fusion/fuse.hpp"

#include <algorithm>

#include "runtime/fusion/job.hpp"
#include "runtime/memory/allocation.hpp"

namespace kerjit::runtime {

std::vector<ir::byte_range> abandoned_memory(const command_list& collected) {
  std::vector<ir::byte_range> found;
  for (const detail::allocation_handle& each : collected.memory()) {
    if (each->is_abandoned()) found.push_back(each->extent());
  }
  std::ranges::sort(found, {}, &ir::byte_range::begin);
  return found;
}

fusion_result fuse(const command_list& collected, std::span<const ir::byte_range> abandoned,
                   device_state& device, patience how) {
  fusion_result result;
  fusion_job job{device, abandoned, how, result};
  const command_list* work = &collected;
  const bool is_on = device.settings().fusion && device.settings().compile.checks == 0;
  if (is_on && drop_unread_results(collected, result.work)) {
    work = &result.work;
    job.log("reduce", "dropped, because the next one replaces its result unread");
  }
  for (const auto find : {find_chains, find_producers, find_tails, find_tables}) {
    // A later kind would compile kernels for launches that an earlier one is about to replace.
    if (!is_on || !result.is_final) break;
    if (job.apply(*work, find(*work, job))) work = &result.work;
  }
  if (!result.is_final)
    job.log("batch", "runs some launches apart, until it has repeated and their fused kernel is compiled");
  for (std::size_t n = 0; work == &collected && n < collected.size(); ++n)
    result.work.add_from(collected, n, true);
  result.work.release_kernels();
  return result;
}

void release_untouched(command_list& fused, std::span<const ir::byte_range> abandoned) {
  abandoned_reads touches{abandoned};
  std::vector<memory_access> accesses;
  for (std::size_t n = 0; !abandoned.empty() && n < fused.size(); ++n) {
    fused.list_accesses(n, accesses);
    for (const memory_access& each : accesses) touches.add(each);
  }
  fused.release_memory_if(
      [&](const detail::allocation_handle& each) { return touches.count_at(each->extent().begin) == 0; });
}

}  // namespace kerjit::runtime
