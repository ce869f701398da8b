// A kernel with reducers leaves partial results, and an ordinary reduction combines them.
//
// Which items share a partial result follows from the launch's groups alone, never from timing or from the
// number of cores, so the bits are the same on every run. jit's `lower_reducers` is the other half.
#include <kerjit/algorithms/reducing_launch.hpp>

#include <fmt/core.h>

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <bit>
#include <mutex>
#include <span>
#include <vector>

#include "dsl/ir/print.hpp"
#include "runtime/queue/queue_state.hpp"

namespace kerjit::algorithms {
namespace {

/// What the launch will be, once it has its partial results.
class rehearsal {
 public:
  /// Throws as the launch would. The reducers' owners are those of their results.
  rehearsal(runtime::queue_state& queue, runtime::kernel_state& kernel, const launch_options& options,
            detail::list<std::byte> block, detail::list<detail::counted*> owners)
      : traced_{kernel.metadata()}, device_{queue.device()} {
    // Planning overwrites the block, and the queue may have a parameter to add.
    boost::container::small_vector<std::uint64_t, 64> words(traced_.argument_bytes / 8);
    auto* const copy = reinterpret_cast<std::byte*>(words.data());
    std::ranges::copy(block, copy);
    boost::container::small_vector<detail::counted*, 16> all_owners(owners.begin(), owners.end());
    all_owners.resize(traced_.parameters.size());
    runtime::launch_plan plan{device_, kernel, options, copy, all_owners.data()};
    if (plan.is_empty()) return;
    // There, nothing runs, and the variant is to be compiled in the background.
    if (!queue.is_only_compiling()) {
      variant_ = kernel.get(plan.query());
      plan.bind(variant_);
    }
    groups_ = backend::product(plan.command().groups);
    group_items_ = backend::product(plan.command().local_size);
    // Enough runs to keep every core busy, and none so long that a sum of floats would lose much.
    constexpr int fewest_runs_bits = 8;
    constexpr int longest_run_bits = 7;
    if (!device_.has().item_threads && !options.has_clusters && !options.root_sync)
      run_bits_ =
          std::clamp(static_cast<int>(std::bit_width(groups_)) - fewest_runs_bits, 0, longest_run_bits);
  }

  struct layout {
    std::uint64_t count;
    int run_bits;
    bool needs_clearing;
  };

  [[nodiscard]] int run_bits() const { return run_bits_; }

  [[nodiscard]] layout partials_of(std::size_t parameter) const {
    const bool is_traced_out = traced_.parameters[parameter].read;
    const ir::parameter* const compiled = variant_ ? &variant_->metadata().parameters[parameter] : nullptr;
    if (groups_ == 0 || (compiled != nullptr && !compiled->written)) return {1, 0, true};
    if (compiled != nullptr ? !compiled->read : device_.has().item_threads && !is_traced_out)
      return {groups_ * ir::divide_up(group_items_, ir::sub_group_size(traced_)), 0, false};
    // The checks see the accesses of a user's operator, and would take groups that share them for a race.
    const int bits = is_traced_out && device_.settings().compile.checks != 0 ? 0 : run_bits_;
    return {(((groups_ - 1) >> bits) + 1) * group_items_, bits, true};
  }

 private:
  const ir::metadata& traced_;
  runtime::device_state& device_;
  runtime::variant_pointer variant_;
  std::uint64_t groups_ = 0;
  std::uint64_t group_items_ = 0;
  int run_bits_ = 0;
};

/// Memory that a queue keeps for partial results, as an allocation would stop its launches from overlapping.
struct kept_partials {
  static constexpr std::size_t most_bytes = std::size_t{64} << 20U;

  std::mutex mutex;  ///< Held from a launch until its results have been given to the queue.
  std::vector<view<std::byte>> by_reducer;
};

/// Each reducer has an allocation to itself, so that the launch sees no aliasing that its rehearsal did not.
class partial_memory {
 public:
  explicit partial_memory(queue& q)
      : q_{q}, kept_{detail::access::state(q)->attached().get<kept_partials>()} {
    runtime::queue_state& state = *detail::access::state(q);
    // A graph may run beside this queue.
    if (!state.is_recording() && !state.stream().is_captured())
      lock_ = std::unique_lock{kept_.mutex, std::try_to_lock};
  }

  view<std::byte> take(std::size_t size_bytes) {
    if (!lock_ || size_bytes > kept_partials::most_bytes) return buffer<std::byte>{q_, size_bytes};
    if (taken_ == kept_.by_reducer.size()) kept_.by_reducer.emplace_back();
    view<std::byte>& kept = kept_.by_reducer[taken_++];
    if (kept.size() < size_bytes) kept = buffer<std::byte>{q_, std::bit_ceil(size_bytes)};
    return kept.subspan(0, size_bytes);
  }

 private:
  queue& q_;
  kept_partials& kept_;
  std::unique_lock<std::mutex> lock_;
  std::size_t taken_ = 0;
};

}  // namespace
}  // namespace kerjit::algorithms

namespace kerjit::detail {

void launch_and_reduce(queue& q, const untyped_kernel& k, launch_options options, list<std::byte> block,
                       list<counted*> owners, list<const reducer_result> results) {
  runtime::kernel_state& kernel = *access::state(k);
  const runtime::argument_block arguments{{block.first, block.size}};
  for (const reducer_result& each : results) owners.first[each.parameter] = access::state(each.to).erased();
  for (const reducer_result& each : results) {
    for (const reducer_result& earlier : std::span{results.first, &each}) {
      if (earlier.to.data() != each.to.data()) continue;
      throw ir::kernel_error(
          errc::kernel_argument, k.name(),
          fmt::format("arguments {} and {} are two reducers' results, but the same element",
                      earlier.parameter + 1, each.parameter + 1));
    }
  }
  const algorithms::rehearsal launch{*access::state(q), kernel, options, block, owners};

  algorithms::partial_memory memory{q};
  boost::container::small_vector<view<std::byte>, 4> all_partials;
  for (const reducer_result& each : results) {
    const ir::parameter& parameter = kernel.metadata().parameters[each.parameter];
    const auto [count, run_bits, needs_clearing] = launch.partials_of(each.parameter);
    // The allocation refuses a size that would have wrapped.
    const view<std::byte>& partials = all_partials.emplace_back(memory.take(
        std::min<std::uint64_t>(count, PTRDIFF_MAX / parameter.element_bytes) * parameter.element_bytes));
    if (needs_clearing) each.clear(q, partials);
    owners.first[each.parameter] = access::state(partials).erased();
    arguments.supply_partials(
        parameter,
        {{reinterpret_cast<std::uintptr_t>(partials.data()), static_cast<std::int64_t>(count)}, run_bits});
  }
  options.has_reducers = true;
  options.run_bits = static_cast<std::uint8_t>(launch.run_bits());
  options.independent = false;  // The user's promise cannot cover the partial results.
  q.launch_untyped(k, options, block.first, owners.first);
  auto partials = all_partials.begin();
  for (const reducer_result& each : results) each.finish(q, each.to, *partials++);
}

void refuse_result_size(const untyped_kernel& k, std::size_t parameter, std::size_t size) {
  throw ir::kernel_error(
      errc::kernel_argument, k.name(),
      fmt::format("argument {} is a reducer's result, so it needs one element, not {}", parameter + 1, size));
}

}  // namespace kerjit::detail
