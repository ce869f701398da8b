#include "algorithms/tuner/trial.hpp"

#include <kerjit/error.hpp>
#include <kerjit/runtime/buffer.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include "dsl/ir/print.hpp"
#include "runtime/backend/footprint.hpp"
#include "runtime/memory/allocation.hpp"
#include "runtime/queue/queue_state.hpp"

namespace kerjit::algorithms {
namespace {

constexpr int first_rounds = 2;
constexpr int max_rounds = 40;
/// After the first rounds, only candidates this close to the best go on, and only until this time is spent.
constexpr double contending_ratio = 1.3;
constexpr double patience_seconds = 0.25;

struct contender {
  runtime::command_list commands;
  std::exception_ptr failure;
  std::string refusal;
  std::vector<double> seconds;

  /// Noise only ever adds time, but the very best run may be luck: this is the lower quartile.
  [[nodiscard]] double score() const {
    return seconds.empty() ? std::numeric_limits<double>::infinity() : seconds[seconds.size() / 4];
  }
};

/// Runs `step`, unless the candidate is out already, and notes why if it cannot.
void attempt(contender& one, detail::callback step) {
  if (one.failure) return;
  try {
    step();
  } catch (const error& refusal) {
    if (!is_refusal(refusal)) throw;
    one.failure = std::current_exception();
    one.refusal = refusal.what();
  }
}

void collect(contender& one, runtime::queue_state& state, const candidate& choice, detail::tuned_work work) {
  attempt(one, [&] {
    one.commands = state.collect([&] { work.call(work.body, choice); }, runtime::collected_for::trial);
  });
}

void compile(contender& one, runtime::queue_state& state) {
  attempt(one, [&] {
    if (const std::exception_ptr failure = one.commands.compile(state.device()))
      std::rethrow_exception(failure);
    one.commands.plan(state.stream());
  });
}

/// One that launches nothing has declined; but if all do, there is nothing to choose between.
void drop_idle(std::vector<contender>& all) {
  const auto is_idle = [](const contender& one) { return one.failure || one.commands.size() == 0; };
  const auto failed = std::ranges::find_if(all, [](const contender& one) { return bool{one.failure}; });
  if (failed != all.end() && std::ranges::all_of(all, is_idle)) std::rethrow_exception(failed->failure);
  for (contender& one : all) {
    if (!one.failure && is_idle(one)) one.refusal = "it launches nothing";
  }
}

/// A copy of all that the candidates write.
class saved_memory {
 public:
  saved_memory(queue& q, const std::vector<contender>& all) : q_{q} {
    std::vector<ir::byte_range> written;
    std::vector<detail::allocation_handle> used;
    for (const contender& one : all) {
      if (!one.refusal.empty()) continue;
      add_writes(one.commands, written);
      std::ranges::copy(one.commands.memory(), std::back_inserter(used));
    }
    // Another queue's writes come before the copies below.
    for (const detail::allocation_handle& each : used) each->note_use(detail::access::state(q)->stream());
    std::ranges::sort(written, {}, &ir::byte_range::begin);
    for (auto next = written.begin(); next != written.end();) {
      auto [begin, end] = *next;
      for (; next != written.end() && next->begin < end; ++next) end = std::max(end, next->end);
      const view<std::byte> original = view_of({begin, end}, used);
      q.copy(original, copies_.emplace_back(original, buffer<std::byte>{q, original.size()}).second);
    }
  }

  void restore() const {
    for (const auto& [original, copy] : copies_) q_.copy(copy, original);
  }

 private:
  /// With its owner if that is another GPU's, which only then can be copied.
  [[nodiscard]] view<std::byte> view_of(ir::byte_range bytes,
                                        std::span<const detail::allocation_handle> used) const {
    const auto owner = std::ranges::find_if(used, [&](const detail::allocation_handle& each) {
      return !each->is_reachable_from(detail::access::state(q_)->device()) && each->extent().meets(bytes);
    });
    return detail::access::make<view<std::byte>>(owner != used.end() ? *owner : detail::allocation_handle{},
                                                 reinterpret_cast<std::byte*>(bytes.begin),
                                                 bytes.end - bytes.begin);
  }

  static void add_writes(const runtime::command_list& work, std::vector<ir::byte_range>& written) {
    std::vector<runtime::memory_access> accesses;
    for (std::size_t n = 0; n < work.size(); ++n) {
      work.list_accesses(n, accesses, ir::known_reach_of);
      for (const runtime::memory_access& access : accesses) {
        if (access.writes && !access.is_bounded()) {
          throw ir::kernel_error(
              errc::kernel_argument, work.kernel_of(n),
              "it cannot be tuned: it prints, or writes memory of unknown extent, which could not be "
              "restored; pass a view in place of each pointer");
        }
        if (access.writes) written.push_back({access.begin, access.end});
      }
    }
  }

  queue& q_;
  std::vector<std::pair<view<std::byte>, buffer<std::byte>>> copies_;
};

/// Every run starts from the user's data, as a kernel's speed, or its bounds, may depend on it.
double time_once(queue& q, const contender& one, const saved_memory& saved) {
  const event start = q.record_event();
  try {
    one.commands.run(detail::access::state(q)->stream(), nullptr);
  } catch (const error&) {
    saved.restore();
    throw;
  }
  const event end = q.record_event();
  saved.restore();
  return elapsed_seconds(start, end);
}

void race(queue& q, std::vector<contender>& all) {
  const saved_memory saved{q, all};
  double spent_seconds = 0;
  for (int round = 0; round < max_rounds && (round <= first_rounds || spent_seconds < patience_seconds);
       ++round) {
    const double best = std::ranges::min_element(all, {}, &contender::score)->score();
    for (contender& one : all) {
      if (!one.refusal.empty() || (round >= first_rounds && one.score() > contending_ratio * best)) continue;
      const double seconds = time_once(q, one, saved);
      one.seconds.insert(std::ranges::upper_bound(one.seconds, seconds), seconds);
      spent_seconds += round < first_rounds ? 0 : seconds;
    }
  }
  // The candidates keep the memory alive that is being restored.
  q.wait();
}

}  // namespace

bool is_refusal(const error& failure) {
  return failure.code() != errc::device_fault && failure.code() != errc::internal;
}

void hold_trial(queue& q, const std::vector<candidate>& candidates, detail::tuned_work work,
                jit::cache::tuning& result) {
  runtime::queue_state& state = *detail::access::state(q);
  std::vector<contender> all(candidates.size());
  contender together;
  attempt(together, [&] {
    q.precompile([&] {
       for (std::size_t n = 0; n < all.size(); ++n) {
         runtime::collection::precompiling() = runtime::collection::begin(runtime::collected_for::compiling);
         attempt(all[n], [&] { work.call(work.body, candidates[n]); });
       }
     }).wait();
  });
  for (std::size_t n = 0; n < all.size(); ++n) {
    collect(all[n], state, candidates[n], work);
    compile(all[n], state);
  }
  drop_idle(all);
  race(q, all);

  result.winner =
      static_cast<std::uint32_t>(std::ranges::min_element(all, {}, &contender::score) - all.begin());
  for (std::size_t n = 0; n < all.size(); ++n) {
    const double nanoseconds = all[n].seconds.empty() ? 0 : std::max(std::round(all[n].score() * 1e9), 1.0);
    const std::string& refusal = all[n].refusal;
    result.candidates.push_back({candidates[n].text(), static_cast<std::uint64_t>(nanoseconds),
                                 refusal.substr(0, refusal.find('\n'))});
  }
}

std::size_t first_that_can_run(queue& q, const std::vector<candidate>& candidates,
                               std::span<const std::size_t> order, detail::tuned_work work) {
  runtime::queue_state& state = *detail::access::state(q);
  std::vector<contender> tried;
  for (const std::size_t n : order) {
    contender& one = tried.emplace_back();
    collect(one, state, candidates[n], work);
    compile(one, state);
    if (!one.failure && one.commands.size() > 0) return n;
    one.commands = {};
  }
  drop_idle(tried);
  return order.front();
}

}  // namespace kerjit::algorithms
