#include "runtime/cpu/checks/checker.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "jit/checks/checks.hpp"
#include "runtime/backend/argument_block.hpp"
#include "runtime/backend/footprint.hpp"
#include "runtime/cpu/checks/group_checker.hpp"
#include "support/words.hpp"

namespace kerjit::backend::cpu {
namespace {

/// A promise is checked against what the launch before it touched. Until a stream has seen one, the accesses
/// that cannot race are recorded for that only in small launches, and only until these add up to the second.
constexpr std::uint64_t small_launch_items = 16384;
constexpr std::uint64_t items_before_a_promise = std::uint64_t{1} << 21U;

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
  explicit state(std::shared_ptr<traffic> all) : queue{std::move(all)} {}

  queue_order queue;
  queue_order::ticket submitted;
  const jit::artifact* kernel = nullptr;
  checked_launch launch;
  std::vector<group_checker> slots;
  group_numbering numbering;
  bool has_seen_promise = false;
  std::uint64_t small_items = 0;
  std::atomic<bool> follows_launch = false;
};

checker::checker(std::uint32_t kinds, std::shared_ptr<traffic> all)
    : state_{std::make_unique<state>(std::move(all))} {
  state_->launch.kinds = kinds;
  state_->launch.queue = &state_->queue;
}

checker::~checker() = default;

const queue_order& checker::queue() const { return state_->queue; }

std::function<void()> checker::submit(ir::byte_range written, ir::byte_range read) const {
  return state_->queue.submit(written, read, (state_->launch.kinds & jit::checks::races) != 0);
}

void checker::admit(queue_order::ticket submitted) {
  state_->submitted = std::move(submitted);
  state_->launch.is_shared = state_->submitted.is_shared && (state_->launch.kinds & jit::checks::races) != 0;
  state_->queue.begin(state_->submitted);
}

void checker::begin_launch(const launch_command& launch, const jit::artifact& kernel, const seating& seats) {
  checked_launch& shared = state_->launch;
  if (state_->slots.size() < seats.slots) state_->slots = std::vector<group_checker>(seats.slots);
  state_->kernel = &kernel;
  state_->numbering = {launch.groups, seats.cluster};
  shared.slots = std::span{state_->slots}.first(seats.slots);
  shared.memory = seats.memory;
  shared.group_bytes = seats.group_bytes;
  shared.local_offset = kernel.usage.launcher_bytes - kernel.usage.static_local_bytes;
  shared.local_bytes = kernel.usage.static_local_bytes + launch.local_bytes;

  const bool checks_promises = (shared.kinds & jit::checks::promises) != 0;
  shared.is_promised = checks_promises && launch.independent;
  state_->has_seen_promise |= shared.is_promised;
  const std::uint64_t items = product(launch.groups) * product(launch.local_size);
  const bool is_cheap = items <= small_launch_items && state_->small_items < items_before_a_promise;
  if (is_cheap) state_->small_items += items;
  launch.arguments.set_watched(shared.is_shared || (checks_promises && (state_->has_seen_promise || is_cheap))
                                   ? ~0U
                                   : aliased_parameters(kernel.metadata, launch.arguments));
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

void checker::end_cluster(std::size_t slot) { state_->launch.slots[slot].end_cluster(); }

void checker::end_launch() {
  checked_launch& shared = state_->launch;
  for (group_checker& each : shared.slots) each.finish();
  shared.findings.end_launch();
  std::optional<traffic::command> done;
  if (shared.is_shared) {
    done.emplace();
    for (group_checker& each : shared.slots) done->touched.take(each.touched());
    done->touched.sort();
    for (const std::uint32_t text : done->touched.texts()) {
      const std::string& line = state_->kernel->messages.at(text);
      done->is_algorithm |= line == jit::checks::algorithms_line;
      if (line != jit::checks::algorithms_line) done->lines[text] = line;
    }
    done->name =
        (done->is_algorithm ? "the algorithm " : "kernel ") + support::quote(state_->kernel->metadata.name);
  }
  state_->queue.end(state_->submitted, std::move(done),
                    [&](std::uint64_t address) { return shared.findings.describe({address, false}); });
}

void checker::interrupt() { state_->follows_launch = false; }

bool checker::follows_launch() { return state_->follows_launch.exchange(true); }

}  // namespace kerjit::backend::cpu
