#include "runtime/cpu/checks/ordering.hpp"

#include <algorithm>

namespace kerjit::backend::cpu {
namespace {

void raise(logical_time& time, logical_time to) { time = std::max(time, to); }

}  // namespace

void ordering::start(history& past, std::uint64_t group, cluster& peers) {
  past_ = &past;
  cluster_ = &peers;
  group_ = group;
  now_ = past.first_block(group);
  floor_ = cluster_floor_ = group_floor_ = past.start();
  group_barriers_ = cluster_barriers_ = root_barriers_ = last_release_ = observed_ = 0;
  acquired_by_any_ = acquired_by_all_ = {};
  acquired_.clear();
  std::fill(packets_.begin(), packets_.end(), packet_times{});
}

bool ordering::precedes(stamp earlier, std::uint32_t position, std::uint32_t width) const {
  const logical_time time = earlier.time();
  if (time < floor_) return true;
  const std::uint64_t owner = past_->owner_of(time);
  if (owner == group_) {
    if (time < group_floor_ || earlier.position() == position) return true;
    if ((earlier.position() ^ position) < width && position / width < packets_.size() &&
        time < packets_[position / width].floor)
      return true;
  } else if (time < cluster_floor_ && owner / cluster_->size == group_ / cluster_->size) {
    return true;
  }
  const reach from = owner == group_ ? near : far;
  const logical_time acquired = acquired_by(position, from);
  if (acquired < past_->start()) return false;
  // An atomic that follows a release fence is how the release is seen, though it is not covered by it.
  return earlier.has(jit::checks::atomic) ||
         (time < acquired && (time < past_->released(owner)[from].get() ||
                              time < past_->released(owner, earlier.position())[from].get()));
}

logical_time ordering::acquired_by(std::uint32_t position, reach from) const {
  return std::max(acquired_by_all_[from], position < acquired_.size() ? acquired_[position][from] : 0);
}

void ordering::tick() { now_ = (now_ + 1) % times_per_block != 0 ? now_ + 1 : past_->next_block(group_); }

void ordering::pass_group_barrier(memory_scope scope) {
  ++group_barriers_;
  if (scope == memory_scope::work_group) {
    tick();
  } else {
    if (scope == memory_scope::cluster) {
      cluster_floor_ = past_->meet(cluster_->place, ++cluster_barriers_);
    } else {
      floor_ = past_->meet(past_->root(), ++root_barriers_);
    }
    raise(acquired_by_any_[far], cluster_->acquired);
    now_ = past_->next_block(group_);
  }
  group_floor_ = now_;
  acquired_by_all_ = acquired_by_any_;
}

void ordering::pass_sub_group_barrier(const lane_set& items) {
  tick();
  grown_to(packets_, items.packet).floor = now_;
  if (acquired_.empty()) return;
  for (const reach from : {near, far}) {
    logical_time latest = 0;
    for_each_lane(items.lanes,
                  [&](std::uint32_t lane) { raise(latest, acquired_by(items.position(lane), from)); });
    for_each_lane(items.lanes,
                  [&](std::uint32_t lane) { grown_to(acquired_, items.position(lane))[from] = latest; });
  }
}

void ordering::release(const lane_set& items, memory_scope scope) {
  last_release_ = now_ = past_->next_block(group_);
  const logical_time sub_group_floor = grown_to(packets_, items.packet).floor;
  for (const reach to : {near, far}) {
    if (to == far && scope <= memory_scope::work_group) return;
    // It covers the items' own accesses, and all that are ordered before those.
    logical_time group_time = group_floor_;
    for (std::uint32_t lane = 0; lane < items.width; ++lane) {
      const bool takes_part = (items.lanes >> lane & 1U) != 0;
      if (takes_part) raise(group_time, acquired_by(items.position(lane), near));
      if (takes_part || sub_group_floor != 0)
        past_->released(group_, items.position(lane))[to].raise_to(takes_part ? now_ : sub_group_floor);
    }
    past_->released(group_)[to].raise_to(group_time);
  }
  const std::uint64_t first_peer = group_ - (group_ % cluster_->size);
  for (std::uint64_t peer = 0; peer < cluster_->size; ++peer)
    past_->released(first_peer + peer)[far].raise_to(cluster_floor_);
}

void ordering::acquire(const lane_set& items, memory_scope scope) {
  acquired_by_any_[near] = observed_;
  if (scope > memory_scope::work_group) {
    raise(acquired_by_any_[far], observed_);
    raise(cluster_->acquired, observed_);
  }
  for_each_lane(items.lanes,
                [&](std::uint32_t lane) { grown_to(acquired_, items.position(lane)) = acquired_by_any_; });
}

void ordering::signal(std::uint64_t address) const {
  if (last_release_ != 0) past_->signal_at(address).raise_to(last_release_);
}

void ordering::observe(std::uint64_t address) { raise(observed_, past_->signal_at(address).get()); }

}  // namespace kerjit::backend::cpu
