#include "runtime/cpu/checks/stall.hpp"

#include <algorithm>
#include <utility>

namespace kerjit::backend::cpu {
namespace {

constexpr std::uint64_t polls_per_round = 1024;
constexpr std::size_t most_values = 1U << 14U;
/// In both measures, as a stopped process sees time pass too.
constexpr std::chrono::milliseconds patience{250};
constexpr std::uint64_t patience_in_rounds = 256;

}  // namespace

void stall_watch::restart(pulse& own) {
  idle_polls_ = 0;
  last_.clear();
  pulse::raise(own.changes);
}

bool stall_watch::poll(pulse& own, const jit::checks::notice& at, std::uint64_t address,
                       std::span<const std::int64_t> found) {
  // Most loops end within a few polls.
  if (++idle_polls_ < polls_per_round / 2) return false;
  sighting& last = last_[&at];
  if (std::exchange(last.address, address) != address || last.found.size() > most_values) last.found.clear();
  const std::size_t known = last.found.size();
  last.found.insert(found.begin(), found.end());
  if (last.found.size() == known) return idle_polls_ % polls_per_round == 0;
  idle_polls_ = polls_per_round / 2;
  pulse::raise(own.changes);
  return false;
}

std::vector<std::uint64_t> stall_watch::addresses() const {
  std::vector<std::uint64_t> all;
  all.reserve(last_.size());
  for (const auto& [at, last] : last_) all.push_back(last.address);
  return all;
}

bool stall_watch::is_stuck(const std::vector<reading>& all) {
  const auto now = std::chrono::steady_clock::now();
  if (!std::ranges::equal(all, first_, {}, &reading::changes, &reading::changes)) {
    first_ = all;
    first_time_ = now;
    rounds_since_first_ = 0;
  }
  // The second of two rounds began after the first reading.
  const auto only_spins = [](const reading& last, const reading& first) {
    return !last.is_running || last.rounds >= first.rounds + 2;
  };
  return ++rounds_since_first_ > patience_in_rounds && now - first_time_ > patience &&
         std::ranges::equal(all, first_, only_spins);
}

}  // namespace kerjit::backend::cpu
