#include <algorithm>
#include <optional>
#include <utility>

#include "jit/fusion/joining.hpp"
#include "runtime/backend/argument_block.hpp"
#include "runtime/fusion/job.hpp"

namespace kerjit::runtime {
namespace {

bool may_be_tail(const command_list& work, std::size_t n) {
  const launch_note& reduction = work.note_of(n - 1);
  // The result of an empty reduction is a constant, whose functions a compiler would evaluate itself.
  if (!reduction.options.only_replaces_first || reduction.options.single_pass_size == 0 ||
      !reduction.kernel || work.launch_at(n) == nullptr || !obstacle_to_linking(work, n).empty())
    return false;
  const launch_options range = range_of(work.arguments_of(n));
  const ir::parameter& result = reduction.kernel->metadata().parameters.front();
  return backend::product(range.global_size) == 1 && range.global_offset == backend::extents{} &&
         read_argument<ir::span_argument>(work.arguments_of(n - 1), result).size == 1;
}

/// Marks the parameters of the nth command that are just the result of the one before it. Empty if there are
/// none, or if the two have any other hazard.
std::optional<std::vector<std::uint8_t>> find_result(const command_list& work, std::size_t n,
                                                     const ir::metadata& tail) {
  std::vector<memory_access> earlier;
  work.list_accesses(n - 1, earlier);
  std::vector<std::uint8_t> are_result;
  for (const ir::parameter& each : tail.parameters) {
    are_result.push_back(0);
    if (!each.read && !each.written) continue;
    const auto own =
        ir::reach_of(read_argument<ir::span_argument>(work.arguments_of(n), each), each.element_bytes);
    if (!own) return std::nullopt;
    const auto has_hazard = [&](const memory_access& other) {
      return (each.written || other.writes) && other.meets(*own);
    };
    if (*own == earlier.front() && !each.written) {
      are_result.back() = 1;
    } else if (std::ranges::any_of(earlier, has_hazard)) {
      return std::nullopt;
    }
  }
  return std::ranges::count(are_result, 1) != 0 ? std::optional{are_result} : std::nullopt;
}

std::optional<proposal> propose(const command_list& work, std::size_t n, fusion_job& job) {
  jit::fusion::link_maker& maker = work.note_of(n).kernel->links();
  const jit::fusion::link& tail = maker.for_launch(work.arguments_of(n));
  job.depend_on(work, n, maker.guards().argument_offsets());
  const launch_note& reduction = work.note_of(n - 1);
  // Every item of the reduction would pay for the registers of a long tail, and a loop is not brief.
  constexpr std::uint64_t heaviest = 256;
  if (tail.has_loops || tail.weight > heaviest || joined_argument_bytes(work, n - 1, n) > most_argument_bytes)
    return job.keep_from_reduction(work, n, "it has a loop or is long");
  const auto are_result = find_result(work, n, tail.f.metadata);
  if (!are_result) {
    return job.keep_from_reduction(
        work, n,
        "it does not read the result as an argument of one element, or writes the result or what is reduced");
  }

  pattern_key key{'e'};
  key.add(reduction.variant->token).add(tail.serial).add(std::span{*are_result});
  std::shared_ptr<fused_kernel> source = job.kernel_for(key, [&] {
    auto whole = jit::fusion::append_tail(reduction.kernel->canonical().function, tail, *are_result);
    return whole ? kernel_from(std::move(*whole)) : detail::shared<kernel_state>{};
  });
  if (!source) return std::nullopt;
  return join_to_reduction(job.device, work, n - 1, n, std::move(source));
}

}  // namespace

std::vector<proposal> find_tails(const command_list& work, fusion_job& job) {
  std::vector<proposal> proposals;
  for (std::size_t n = 1; n < work.size(); ++n) {
    if (!may_be_tail(work, n)) continue;
    if (auto both = propose(work, n, job)) proposals.push_back(std::move(*both));
  }
  return proposals;
}

}  // namespace kerjit::runtime
