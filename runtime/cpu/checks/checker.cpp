#include "runtime/cpu/checks/checker.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "jit/checks/checks.hpp"
#include "runtime/argument_block.hpp"
#include "runtime/cpu/checks/group_checker.hpp"
#include "runtime/footprint.hpp"

namespace kerjit::backend::cpu {
namespace {

/// A promise is checked against what the launch before it touched. Until a stream has seen one, only launches
/// of up to this many items have the accesses that cannot race recorded for that.
constexpr std::uint64_t small_launch_items = 16384;

/// The bits of the parameters whose memory is also reached in another way, with a write on either side.
std::uint32_t aliased_parameters(const ir::metadata& kernel, std::span<const std::byte> arguments) {
  std::vector<runtime::memory_access> accesses;
  runtime::list_accesses(kernel, arguments, accesses);
  std::uint32_t mask = 0;
  for (const runtime::memory_access& a : accesses) {
    for (const runtime::memory_access& b : accesses) {
      if (&a != &b && (a.writes || b.writes) && a.meets(b)) mask |= a.wait_bit;
    }
  }
  return mask;
}

}  // namespace

struct checker::state {
  checked_launch launch;
  std::vector<group_checker> slots;
  group_numbering numbering;
  bool has_seen_promise = false;
  std::atomic<bool> follows_launch = false;
};

checker::checker(std::uint32_t kinds) : state_{std::make_unique<state>()} { state_->launch.kinds = kinds; }

checker::~checker() = default;

void checker::begin_launch(const launch_command& launch, const jit::artifact& kernel, const seating& seats) {
  checked_launch& shared = state_->launch;
  if (state_->slots.size() < seats.slots) state_->slots.resize(seats.slots);
  state_->numbering = {launch.groups, seats.cluster};
  shared.slots = std::span{state_->slots}.first(seats.slots);
  shared.memory = seats.memory;
  shared.group_bytes = seats.group_bytes;
  shared.local_offset = kernel.usage.launcher_bytes - kernel.usage.static_local_bytes;
  shared.local_bytes = kernel.usage.static_local_bytes + launch.local_bytes;

  const bool checks_promises = (shared.kinds & jit::checks::promises) != 0;
  shared.is_promised = checks_promises && launch.independent;
  state_->has_seen_promise |= shared.is_promised;
  const bool is_small = product(launch.groups) * product(launch.local_size) <= small_launch_items;
  runtime::values_in(launch.arguments).wait_mask =
      checks_promises && (state_->has_seen_promise || is_small)
          ? ~0U
          : aliased_parameters(kernel.metadata, launch.arguments);
  shared.findings.begin_launch(launch, kernel, state_->numbering);
  try {
    shared.past.begin_launch(product(launch.groups), product(launch.local_size), shared.is_promised);
  } catch (const std::overflow_error& cause) {
    if ((shared.kinds & (jit::checks::races | jit::checks::promises)) != 0)
      shared.findings.give_up(cause.what());
  }
}

void checker::begin_group(std::size_t slot, jit::cpu::group_context& place) {
  checked_launch& shared = state_->launch;
  std::fill_n(shared.memory + (slot * shared.group_bytes) + shared.local_offset, shared.local_bytes,
              std::byte{jit::checks::unwritten_byte});
  group_checker& listener = shared.slots[slot];
  listener.start(shared, state_->numbering.number_of(place.group_id),
                 shared.slots[slot - static_cast<std::size_t>(place.cluster_rank)],
                 product(state_->numbering.cluster));
  place.listener = &listener;
  place.notify = group_checker::listen;
}

void checker::end_launch() {
  for (group_checker& each : state_->launch.slots) each.finish();
  state_->launch.findings.end_launch();
}

void checker::interrupt() { state_->follows_launch = false; }

bool checker::follows_launch() { return state_->follows_launch.exchange(true); }

}  // namespace kerjit::backend::cpu
