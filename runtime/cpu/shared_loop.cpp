#include "runtime/cpu/shared_loop.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>

namespace kerjit::backend::cpu {
namespace {

/// Batches shrink from a quarter of a share to this fraction, so that uneven iterations even out.
constexpr std::uint64_t batches_per_share = 32;
/// If a share's first batch takes this long, the later ones are so many times smaller. Taking a batch then
/// costs next to nothing, and all threads wait for the last one.
constexpr std::chrono::microseconds long_batch{30};
constexpr std::uint32_t refinement = 8;
constexpr std::uint64_t longest_brief_loop = 64;
/// About what it costs to share a loop.
constexpr std::chrono::microseconds brief_time{3};
/// How long a thread that has done its share leaves the others to theirs.
constexpr std::chrono::microseconds grace{6};

}  // namespace

void shared_loop::open(std::uint64_t count, loop_order order, const loop_body& body) {
  const std::size_t used = order == loop_order::any ? shares_.size() : 1;
  const auto start_of = [&](std::size_t n) { return (count / used * n) + std::min(n, count % used); };
  for (std::size_t n = 0; n < used; ++n) {
    shares_[n].next.store(start_of(n), std::memory_order_relaxed);
    shares_[n].end = start_of(n + 1);
    shares_[n].fineness.store(0, std::memory_order_relaxed);
  }
  count_ = count;
  smallest_batch_ = std::max<std::uint64_t>(count / shares_.size() / batches_per_share, 1);
  used_shares_ = used;
  body_ = &body;
  seems_brief_.store(last_was_brief_ && count <= longest_brief_loop, std::memory_order_relaxed);
  ++round_;
}

void shared_loop::finish(std::uint32_t seat, const std::function<void()>& before_batch) {
  const permission always = [&] {
    before_batch();
    return true;
  };
  // With no early exit, so that the shares' cache lines all travel at once.
  const auto holds_for_none = [this](auto test) {
    return std::transform_reduce(shares_.begin(), shares_.end(), 0U, std::plus{}, test) == 0;
  };
  const auto start = std::chrono::steady_clock::now();
  const std::uint64_t own = drain(seat, seat, always);
  const auto spent = std::chrono::steady_clock::now() - start;
  if (own != 0) last_was_brief_ = std::chrono::duration<double>{spent} * count_ < brief_time * own;
  if (!last_was_brief_) {
    const auto has_work = [](const share& s) { return s.next.load() < s.end; };
    const auto lacks_owner = [&](const share& s) { return s.guests.load() == 0 && has_work(s); };
    // An owner that has not come by now is asleep, or busy elsewhere.
    if (!spin_until([&] { return holds_for_none(lacks_owner); }, brief_time - spent)) {
      for (std::size_t n = 0; n < used_shares_; ++n) {
        if (lacks_owner(shares_[n])) drain(n, seat, always);
      }
    }
    spin_until([&] { return holds_for_none(has_work); }, grace);
  }
  drain_all(seat, always);

  const auto is_empty = [&] { return holds_for_none([](const share& s) { return s.guests.load(); }); };
  for (spinner wait; !is_empty();) {
    if (!wait.spin()) guests_gone_.sleep_unless(is_empty);
  }
}

bool shared_loop::help(std::uint32_t seat, const std::function<void(bool)>& on_duty,
                       const permission& go_on) {
  const std::uint64_t round = round_.load();
  const auto visit = [&](const auto& work) {
    std::atomic<std::uint32_t>& guests = shares_[seat % shares_.size()].guests;
    ++guests;
    const bool is_in_time = round_.load() == round;
    if (is_in_time) {
      on_duty(true);
      work();
      on_duty(false);
    }
    --guests;
    guests_gone_.wake();
    return is_in_time;
  };
  if (round % 2 == 0 || !visit([&] { drain(seat, seat, go_on); })) return false;
  if (!spin_until([&] { return round_.load() != round; }, grace)) visit([&] { drain_all(seat, go_on); });
  return true;
}

std::uint64_t shared_loop::drain(std::size_t index, std::uint32_t seat, const permission& go_on) {
  share& from = shares_[index % used_shares_];
  std::uint64_t done = 0;
  for (std::uint64_t begin = from.next.load(); begin < from.end && go_on();) {
    const std::uint64_t left = from.end - begin;
    const std::uint32_t fineness = from.fineness.load(std::memory_order_relaxed);
    const std::uint64_t usual = std::max(used_shares_ > 1 ? left / 4 : 0, smallest_batch_);
    const std::uint64_t size = std::clamp<std::uint64_t>(usual / std::max(fineness, 1U), 1, left);
    if (!from.next.compare_exchange_weak(begin, begin + size)) continue;
    if (fineness == 0 && used_shares_ > 1) {
      const auto start = std::chrono::steady_clock::now();
      (*body_)(begin, begin + size, seat);
      const bool is_long = std::chrono::steady_clock::now() - start > long_batch;
      from.fineness.store(is_long ? refinement : 1, std::memory_order_relaxed);
    } else {
      (*body_)(begin, begin + size, seat);
    }
    done += size;
    begin = from.next.load();
  }
  return done;
}

void shared_loop::drain_all(std::uint32_t seat, const permission& go_on) {
  bool was_stopped = false;
  const permission noting_refusal = [&] { return !(was_stopped = was_stopped || !go_on()); };
  for (std::size_t n = 0; n < used_shares_ && is_open(); ++n) drain(seat + n, seat, noting_refusal);
  // No other loop can open while this thread is in this one.
  if (const std::uint64_t round = round_.load(); !was_stopped && round % 2 != 0) round_.store(round + 1);
}

}  // namespace kerjit::backend::cpu
