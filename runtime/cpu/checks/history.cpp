#include "runtime/cpu/checks/history.hpp"

#include <stdexcept>
#include <utility>

namespace kerjit::backend::cpu {
namespace {

/// Old stamps do no harm, and fresh pages are slow, so this much is kept from launch to launch.
constexpr std::size_t kept_bytes = std::size_t{2} << 30U;

}  // namespace

void history::begin_launch(std::uint64_t groups, std::uint64_t items_per_group, bool keeps_previous) {
  std::size_t size_bytes = released_.size_bytes();
  for (const auto& each : cells_) size_bytes += each.size_bytes();
  if ((size_bytes > kept_bytes && !keeps_previous) || next_block_ > stamp::end_of_time / 2) {
    for (auto& each : cells_) each.clear();
    released_.clear();
    signals_ = {};
    start_ = next_block_ = times_per_block;
  }
  previous_start_ = std::exchange(start_, next_block_);
  if (groups > (stamp::end_of_time - start_) / times_per_block)
    throw std::overflow_error{"it has too many work-groups"};
  next_block_ = first_blocks_end_ = first_block(groups);
  // Idle lanes at most double a group's positions.
  release_stride_ = (2 * items_per_group) + jit::checks::most_lanes + 1;
  root_ = {};
}

logical_time history::next_block(std::uint64_t group) {
  const logical_time block = next_block_.fetch_add(times_per_block);
  if (block >= stamp::end_of_time) throw std::overflow_error{"it synchronises too often"};
  owners_[(block - first_blocks_end_) / times_per_block].set(group);
  return block;
}

std::uint64_t history::owner_of(logical_time time) {
  return time < first_blocks_end_ ? (time - start_) / times_per_block
                                  : owners_[(time - first_blocks_end_) / times_per_block].get();
}

logical_time history::meet(rendezvous& place, std::uint64_t count) {
  const std::scoped_lock lock{mutex_};
  if (place.barriers < count) place = {count, next_block_};
  return place.time;
}

}  // namespace kerjit::backend::cpu
