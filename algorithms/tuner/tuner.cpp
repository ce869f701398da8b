// Where a tuner's winners come from: memory, the disk cache, or a trial.
#include <kerjit/algorithms/tuner.hpp>
#include <kerjit/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <map>
#include <mutex>
#include <numeric>
#include <tuple>

#include "algorithms/tuner/trial.hpp"
#include "dsl/ir/print.hpp"
#include "jit/cache/disk_cache.hpp"
#include "jit/cache/encoding.hpp"
#include "jit/cache/ir_encoding.hpp"
#include "runtime/queue/queue_state.hpp"
#include "support/bounded_cache.hpp"
#include "support/compiler_threads.hpp"
#include "support/words.hpp"

namespace kerjit {

namespace cache = jit::cache;

class algorithms::tuner_state final : public detail::counted {
 public:
  using sizes = std::array<std::int64_t, 3>;

  tuner_state(const untyped_kernel& k, const std::vector<tunable>& choices) : name_{k.name()} {
    for (const tunable& each : choices) add(each);
    cache::writer parts;
    parts.put(cache::digest_of(detail::access::state(k)->canonical().function));
    for (const candidate& each : candidates_) parts.put(each.text());
    identity_ = cache::digest::of(parts.bytes);
  }

  [[nodiscard]] const std::vector<candidate>& candidates() const { return candidates_; }
  [[nodiscard]] std::size_t timed() const { return timed_; }

  const candidate& launch(queue& q, const sizes& size, detail::tuned_work work) {
    runtime::queue_state& state = *detail::access::state(q);
    const problem exact{&state.device(), size};
    if (const candidate* const known = find_proven(exact);
        known != nullptr && gives_work(state, *known, work))
      return *known;
    // Tried out first, as a function that is refused half way through would leave its work half done.
    const candidate& best = candidates_[first_that_can_run(q, candidates_, ranking(q, size, work), work)];
    work.call(work.body, best);
    const std::scoped_lock lock{mutex_};
    if (!rankings_.contains(situation_of(exact))) return best;
    proven_.add(exact);
    *proven_.find(exact) = &best;
    return best;
  }

 private:
  static constexpr std::size_t max_candidates = 4096;
  static constexpr std::size_t max_proven = 16384;
  static constexpr std::uint32_t no_dimension = ~0U;

  /// A device, and sizes by axis.
  using problem = std::pair<const runtime::device_state*, sizes>;
  /// A device, and a size class by axis.
  using situation = std::pair<const runtime::device_state*, std::array<std::uint32_t, 3>>;

  static situation situation_of(const problem& exact) {
    situation now{exact.first, {}};
    std::ranges::transform(exact.second, now.second.begin(), [](std::int64_t extent) {
      return extent < 0 ? no_dimension : static_cast<std::uint32_t>(std::bit_width<std::uint64_t>(extent));
    });
    return now;
  }

  const candidate* find_proven(const problem& exact) {
    const std::scoped_lock lock{mutex_};
    const candidate* const* const known = proven_.find(exact);
    return known != nullptr ? *known : nullptr;
  }

  /// Calls the function. What it can do may depend on more than the size, so it may yet decline or be
  /// refused.
  static bool gives_work(runtime::queue_state& state, const candidate& choice, detail::tuned_work work) {
    const std::uint64_t before = state.work_given();
    try {
      work.call(work.body, choice);
    } catch (const error& failure) {
      if (!is_refusal(failure) || state.work_given() != before) throw;
    }
    return state.work_given() != before;
  }

  /// The fastest first, and then, as they are listed, those that have no time.
  [[nodiscard]] std::vector<std::size_t> in_order(const cache::tuning& result = {}) const {
    std::vector<std::size_t> order(candidates_.size());
    std::iota(order.begin(), order.end(), 0);
    if (result.candidates.empty()) return order;
    std::ranges::sort(order, {}, [&](std::size_t n) {
      const std::uint64_t time = result.candidates[n].nanoseconds;
      return std::tuple{n != result.winner, time == 0, time, n};
    });
    return order;
  }

  std::vector<std::size_t> ranking(queue& q, const sizes& size, detail::tuned_work work) {
    runtime::queue_state& state = *detail::access::state(q);
    const situation now = situation_of({&state.device(), size});
    // Held through a trial, so that two threads do not disturb each other's timing.
    const std::scoped_lock lock{mutex_};
    if (const auto known = rankings_.find(now); known != rankings_.end()) return known->second;

    cache::tuning result = heading(now);
    const cache::digest key = key_of(result);
    const jit::disk_cache disk{state.device().settings()};
    if (const auto stored = disk.find_tuning(key); stored && stored->candidates.size() == candidates_.size())
      return rankings_[now] = in_order(*stored);
    if (state.is_recording() || state.stream().is_captured()) return in_order();

    hold_trial(q, candidates_, work, result);
    const auto ran = std::ranges::count_if(result.candidates, &cache::timed_candidate::nanoseconds);
    if (ran == 0) return in_order();
    timed_ += static_cast<std::size_t>(ran);
    const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
    result.created_us = std::chrono::duration_cast<std::chrono::microseconds>(since_1970).count();
    // On a worker, a write past RLIMIT_FSIZE fails and raises no signal.
    support::run_on_compiler_threads(1, [&](std::size_t) { disk.store(key, result); });
    return rankings_[now] = in_order(result);
  }

  void add(const tunable& next) {
    const auto refuse = [&](std::string_view flaw) {
      throw ir::kernel_error(errc::invalid, name_,
                             fmt::format("the tunable {} {}", support::quote(next.name), flaw));
    };
    if (next.values.empty()) refuse("has no values");
    if (std::ranges::count(candidates_.front().values_, next.name, &std::pair<std::string, int>::first) != 0)
      refuse("appears twice");
    if (const std::size_t count = candidates_.size() * next.values.size(); count > max_candidates)
      refuse(fmt::format("makes {} candidates, and the limit is {}", count, max_candidates));
    std::vector<candidate> longer;
    for (const candidate& each : candidates_) {
      for (const int value : next.values) longer.emplace_back(each).values_.emplace_back(next.name, value);
    }
    candidates_ = std::move(longer);
  }

  [[nodiscard]] cache::tuning heading(const situation& now) const {
    const backend::device_limits& device = now.first->limits();
    cache::tuning result;
    result.kernel = name_;
    result.device = fmt::format("{} ({}, {} units)", device.name, device.target.name, device.compute_units);
    std::remove_copy(now.second.rbegin(), now.second.rend(), std::back_inserter(result.size_class),
                     no_dimension);
    return result;
  }

  /// It leaves out kerjit's build and the compiler: a winner outlasts an upgrade.
  [[nodiscard]] cache::digest key_of(const cache::tuning& result) const {
    cache::writer parts;
    parts.put(identity_);
    parts.put(result.device);
    parts.put(result.size_class);
    return cache::digest::of(parts.bytes);
  }

  std::string name_;
  std::vector<candidate> candidates_ = std::vector<candidate>(1);
  cache::digest identity_;
  std::atomic<std::size_t> timed_ = 0;
  std::mutex mutex_;
  std::map<situation, std::vector<std::size_t>> rankings_;
  /// The best that was seen to run at this very size.
  support::bounded_cache<problem, const candidate*> proven_{{max_proven}};
};

int candidate::operator[](std::string_view name) const {
  for (const auto& [own, value] : values_) {
    if (own == name) return value;
  }
  throw error{errc::invalid, fmt::format("the candidate {} has no tunable {}", support::quote(text()),
                                         support::quote(name))};
}

std::string candidate::text() const {
  std::string all;
  for (const auto& [name, value] : values_)
    all += fmt::format("{}{}={}", all.empty() ? "" : " ", name, value);
  return all;
}

tuner::tuner(const untyped_kernel& k, const std::vector<tunable>& choices)
    : state_{new algorithms::tuner_state{k, choices}} {}

const std::vector<candidate>& tuner::candidates() const { return state_->candidates(); }

std::size_t tuner::timed() const { return state_->timed(); }

const candidate& detail::launch_best(queue& q, const tuner& choices, const std::array<std::int64_t, 3>& size,
                                     tuned_work work) {
  return access::state(choices)->launch(q, size, work);
}

}  // namespace kerjit
