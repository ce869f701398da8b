#include "runtime/cpu/shared_loop.hpp"

#include <algorithm>

namespace kerjit::backend::cpu {
namespace {

/// Batches shrink from a quarter of a share to this fraction, so that uneven iterations even out.
constexpr std::uint64_t batches_per_share = 32;
constexpr std::uint64_t longest_short_loop = 64;

}  // namespace

void shared_loop::open(std::uint64_t count, loop_order order, const loop_body& body) {
  used_shares_ = order == loop_order::any ? shares_.size() : 1;
  const auto start_of = [&](std::size_t n) {
    return (count / used_shares_ * n) + std::min(n, count % used_shares_);
  };
  for (std::size_t n = 0; n < used_shares_; ++n) {
    shares_[n].next.store(start_of(n), std::memory_order_relaxed);
    shares_[n].end = start_of(n + 1);
  }
  smallest_batch_ = std::max<std::uint64_t>(count / shares_.size() / batches_per_share, 1);
  body_ = &body;
  is_short_.store(count <= longest_short_loop, std::memory_order_relaxed);
  is_open_.store(true);
}

void shared_loop::close() {
  const auto is_empty = [this] { return guests_.load() == 0; };
  for (spinner wait; !is_empty();) {
    if (!wait.spin()) guests_gone_.sleep_unless(is_empty);
  }
}

bool shared_loop::join() {
  if (!is_open()) return false;
  ++guests_;
  if (is_open()) return true;
  leave();
  return false;
}

void shared_loop::leave() {
  if (--guests_ == 0) guests_gone_.wake();
}

void shared_loop::work(std::uint32_t seat, const std::function<bool()>& go_on) {
  for (std::size_t n = 0; n < used_shares_ && is_open(); ++n) {
    share& from = shares_[(seat + n) % used_shares_];
    for (std::uint64_t begin = from.next.load(); begin < from.end;) {
      const std::uint64_t left = from.end - begin;
      const std::uint64_t size =
          std::clamp(used_shares_ > 1 ? left / 4 : 0, std::min(smallest_batch_, left), left);
      if (!from.next.compare_exchange_weak(begin, begin + size)) continue;
      (*body_)(begin, begin + size, seat);
      if (!go_on()) return;
      begin = from.next.load();
    }
  }
  is_open_.store(false);
}

}  // namespace kerjit::backend::cpu
