#include "runtime/cpu/checks/group_checker.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <new>
#include <stdexcept>
#include <utility>

#include "jit/checks/checks.hpp"

namespace kerjit::backend::cpu {

namespace checks = jit::checks;
using checks::happening;

void group_checker::listen(void* listener, const checks::notice* from, std::uint64_t lanes,
                           std::uint32_t packet, const checks::notice_operands* operands) {
  auto& self = *static_cast<group_checker*>(listener);
  // No exception may pass through a kernel.
  try {
    if (lanes != 0) self.hear(*from, {lanes, packet, from->width}, *operands);
  } catch (const std::bad_alloc&) {
    self.launch_->findings.give_up("memory ran out");
  } catch (const std::overflow_error& cause) {
    self.launch_->findings.give_up(cause.what());
  }
}

void group_checker::start(checked_launch& launch, std::uint64_t group, group_checker& leader,
                          std::uint64_t cluster_size) {
  finish();
  launch_ = &launch;
  leader_ = &leader;
  cluster_ = {cluster_size, {}, 0};
  pulse_.is_running.store(leader_ == this, std::memory_order_relaxed);
  pulse::raise(pulse_.changes);
  last_wide_barrier_ = last_visit_ = {};
  has_peers_ = cluster_size > 1;
  order_.start(launch.past, group, leader.cluster_);
  if (used_stamps_ != 0)
    std::memset(local_stamps_.data(), 0, std::exchange(used_stamps_, 0) * sizeof(shared_word));
}

void group_checker::finish() {
  report_unwritten();
  for (std::uint32_t packet = 0; packet < packets_.size(); ++packet) report_missing(packet);
  std::fill(packets_.begin(), packets_.end(), packet_state{});
}

void group_checker::end_cluster() {
  for (const group_checker& each : peers()) each.report_absent_peer();
  for (const group_checker& each : peers()) {
    // With an acquire, it may have waited for its visitors in a way of its own.
    if (each.last_visit_.notice != nullptr && each.visited_after_ >= each.order_.wide_barriers() &&
        !each.order_.has_acquired())
      launch_->findings.late_visit(each.last_visit_, each.order_.group());
  }
  pulse::raise(pulse_.changes);
  pulse_.is_running.store(false, std::memory_order_release);
}

/// Call it when every peer that has not ended has passed this group's last barrier.
void group_checker::report_absent_peer() const {
  if (last_wide_barrier_.notice == nullptr) return;
  for (const group_checker& peer : peers()) {
    if (peer.order_.wide_barriers() >= order_.wide_barriers()) continue;
    const bool has_returned = std::ranges::none_of(peer.packets_, &packet_state::alive);
    launch_->findings.absent_peer(last_wide_barrier_, peer.order_.group(), has_returned);
  }
}

void group_checker::pass_barrier(const checks::notice& notice, const lane_set& items) {
  const auto scope = static_cast<memory_scope>(notice.event.how);
  attend(notice, items);
  if (scope != memory_scope::sub_group && !has_peers_) report_unwritten();
  if (has_peers_ && scope == memory_scope::cluster && (launch_->kinds & checks::groups) != 0 &&
      order_.is_first_to_pass(items)) {
    report_absent_peer();
    last_wide_barrier_ = {&notice, order_.group(), items.position(std::countr_zero(items.lanes))};
  }
  order_.pass_barrier(items, scope);
}

void group_checker::hear_poll(const checks::notice& notice, const lane_set& items,
                              const checks::notice_operands& operands) {
  std::array<std::int64_t, checks::most_lanes> found;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::size_t count = 0;
  for_each_lane(items.lanes, [&](std::uint32_t lane) {
    if (count == 0 || found[count - 1] != operands.second[lane]) found[count++] = operands.second[lane];
  });
  const auto lane = static_cast<std::uint32_t>(std::countr_zero(items.lanes));
  const std::uint64_t address = operands.first(notice, lane);
  const auto is_exposed = [&](std::uint64_t each) {
    return !is_local(each) && launch_->queue->all()->is_exposed(launch_->queue->id(), each);
  };
  if (!spins_.poll(leader_->pulse_, notice, address, std::span{found}.first(count))) return;
  report_unwritten();  // It is the likely cause, and the group may never end.
  if ((launch_->kinds & checks::groups) == 0 || std::ranges::any_of(spins_.addresses(), is_exposed)) return;
  pulse::raise(leader_->pulse_.rounds);
  std::vector<stall_watch::reading> all;
  for (const group_checker& each : launch_->slots)
    all.push_back({each.pulse_.is_running, each.pulse_.changes, each.pulse_.rounds});
  if (spins_.is_stuck(all))
    launch_->findings.endless_spin({&notice, order_.group(), items.position(lane)},
                                   {address, is_local(address)});
}

bool group_checker::is_local(std::uint64_t address) const {
  return address - reinterpret_cast<std::uint64_t>(launch_->memory) <
         launch_->slots.size() * launch_->group_bytes;
}

void group_checker::record(const checks::notice& notice, const lane_set& items,
                           const checks::notice_operands& operands) {
  const checks::event& event = notice.event;
  const touches::origin from{event.text, (event.how & checks::writes) != 0,
                             (event.how & checks::atomic) != 0};
  for_each_lane(items.lanes, [&](std::uint32_t lane) {
    const std::uint64_t address = operands.first(notice, lane);
    if (!is_local(address)) touched_.add(from, ir::byte_range::of(address, event.size_bytes));
  });
}

void group_checker::hear(const checks::notice& notice, const lane_set& items,
                         const checks::notice_operands& operands) {
  const auto scope = static_cast<memory_scope>(notice.event.how);
  const auto state = [&]() -> packet_state& { return grown_to(packets_, items.packet); };
  switch (notice.event.what) {
    case happening::access:
      if (launch_->is_shared) record(notice, items, operands);
      return hear_access(notice, items, operands);
    case happening::spin: return spins_.restart(leader_->pulse_);
    case happening::poll: return hear_poll(notice, items, operands);
    case happening::start: state().alive = items.lanes; return;
    case happening::retire:
      state().alive &= ~items.lanes;
      state().missing &= ~items.lanes;
      return;
    case happening::wait: state().waited |= items.lanes; return;
    case happening::exchange: return attend(notice, items);
    case happening::barrier: return pass_barrier(notice, items);
    case happening::observe:
      return for_each_lane(items.lanes,
                           [&](std::uint32_t lane) { order_.observe(operands.first(notice, lane)); });
    case happening::release: return order_.release(items, scope);
    case happening::acquire: return order_.acquire(items, scope);
    case happening::fault: break;
  }
  // What is in doubt came first, and is the likely cause.
  finish();
  const auto lane = static_cast<std::uint32_t>(std::countr_zero(items.lanes));
  launch_->findings.fault({&notice, order_.group(), items.position(lane)},
                          static_cast<std::int64_t>(operands.first(notice, lane)), operands.second[lane]);
}

void group_checker::attend(const checks::notice& notice, const lane_set& items) {
  packet_state& state = grown_to(packets_, items.packet);
  if ((state.missing & items.lanes) != 0) report_missing(items.packet);
  if (state.missing == 0) state.missed_at = &notice;
  state.missing |= state.alive & ~items.lanes;
}

void group_checker::report_missing(std::uint32_t packet) {
  const packet_state& state = packets_[packet];
  if (state.missing == 0) return;
  const lane_set items{state.missing, packet, state.missed_at->width};
  launch_->findings.missed_by(
      {state.missed_at, order_.group(), items.position(std::countr_zero(items.lanes))});
}

void group_checker::report_unwritten() {
  if (unwritten_read_.notice != nullptr) launch_->findings.unwritten_read(std::exchange(unwritten_read_, {}));
}

cell group_checker::local_cell(std::uint64_t offset_bytes, std::uint32_t shift) {
  const std::size_t cells = (launch_->local_bytes >> shift) + 1;
  used_stamps_ = cell::stamps * cells;
  grown_to(local_stamps_, used_stamps_);
  return {&local_stamps_[offset_bytes >> shift], cells};
}

std::uint64_t group_checker::own_memory() const {
  const auto slot = static_cast<std::size_t>(this - launch_->slots.data());
  return reinterpret_cast<std::uint64_t>(launch_->memory) + (slot * launch_->group_bytes) +
         launch_->local_offset;
}

/// Takes the lanes that touch neighbouring cells, a vector at a time, if the cells hold only accesses from
/// before the last barrier. Returns the lanes that are left.
std::uint64_t group_checker::settle_local_runs(const checks::notice& notice, const lane_set& items,
                                               const checks::notice_operands& operands) {
  const std::uint32_t run = 1U << notice.run_shift;
  const bool is_write = (notice.event.how & checks::writes) != 0;
  const std::uint64_t floor = stamp::of(order_.group_floor()).bits;
  std::uint64_t left = items.lanes;
  for (std::uint32_t lane = 0; lane < items.width; lane += run) {
    const std::uint32_t count = std::min<std::uint32_t>(std::countr_one(items.lanes >> lane), run);
    const std::uint64_t offset = operands.first(notice, lane) - own_memory();
    if (count == 0 || offset >= launch_->local_bytes ||
        count * notice.event.size_bytes > launch_->local_bytes - offset)
      continue;
    const cell past = local_cell(offset, notice.event.local_shift);
    const auto bits = [&](std::size_t slot, std::size_t n) -> std::uint64_t& {
      return (&past[slot])[n].unshared();
    };
    // Signs stand for comparisons, which SSE2 lacks for 64 bits.
    const auto age = [&](std::size_t slot, std::size_t n) { return bits(slot, n) - floor; };
    const std::uint64_t least_write = is_write ? 0 : 1;
    std::uint64_t signs = ~std::uint64_t{0};
    for (std::size_t n = 0; n < count; ++n)
      signs &= age(0, n) & age(1, n) & age(2, n) & ~(bits(0, n) - least_write);
    if (static_cast<std::int64_t>(signs) >= 0) continue;
    stamp own = stamp::of(order_.now(), items.position(lane), notice.event);
    for (std::size_t n = 0; n < count; ++n, own = own.lanes_on(1)) bits(is_write ? 0 : 1, n) = own.bits;
    left &= ~(~std::uint64_t{0} >> (64 - count) << lane);
  }
  return left;
}

/// The common case stays in this loop: one cell, which holds only old accesses and the item's own.
void group_checker::hear_access(const checks::notice& notice, const lane_set& items,
                                const checks::notice_operands& operands) {
  const checks::notice from = notice;  // A copy, which no store can change.
  const checks::event& event = from.event;
  const bool is_plain = (event.how & checks::atomic) == 0;
  const bool is_quick_local =
      is_plain && !has_peers_ && launch_->local_bytes != 0 && event.size_bytes == 1U << event.local_shift;
  const std::uint64_t lanes = is_quick_local && from.stride == event.size_bytes
                                  ? settle_local_runs(notice, items, operands)
                                  : items.lanes;
  if (lanes == 0) return;

  const bool is_quick_global =
      is_plain && !launch_->is_promised && event.size_bytes == 1U << event.global_shift;
  const bool is_write = (event.how & checks::writes) != 0;
  const stamp first = stamp::of(order_.now(), items.position(0), event);
  const auto memory = reinterpret_cast<std::uint64_t>(launch_->memory);
  const std::size_t memory_bytes = launch_->slots.size() * launch_->group_bytes;
  const std::uint64_t local = own_memory();
  const std::size_t local_bytes = is_quick_local ? launch_->local_bytes : 0;
  const cell first_cell = is_quick_local ? local_cell(0, event.local_shift) : cell{};
  const std::uint64_t local_floor = stamp::of(order_.group_floor()).bits;
  const std::uint64_t global_floor = stamp::of(order_.floor()).bits;

  for_each_lane(lanes, [&](std::uint32_t lane) {
    const std::uint64_t address = operands.first(from, lane);
    const stamp own = first.lanes_on(lane);
    const auto settle = [&](cell past, std::uint64_t floor, std::uint64_t same_item, bool in_group) {
      const auto is_harmless = [&](std::uint64_t bits) {
        return bits < floor || ((bits ^ own.bits) & same_item) == 0;
      };
      const std::uint64_t written = past[0].get();
      if (is_harmless(written) && is_harmless(past[1].get()) && is_harmless(past[2].get()) &&
          (is_write || !in_group || written != 0)) {
        past[is_write ? 0 : 1].set(own.bits);
      } else {
        touch(past, {notice, own, {address, in_group}});
      }
    };
    if (address - local < local_bytes) {
      settle({first_cell.first + ((address - local) >> event.local_shift), first_cell.stride}, local_floor,
             stamp::position_bits(), true);
    } else if (is_quick_global && address - memory >= memory_bytes) {
      settle(launch_->past.global_cell(address, event.global_shift), global_floor, stamp::item_bits(), false);
    } else {
      touch_elsewhere({notice, own, {address, address - memory < memory_bytes}});
    }
  });
}

void group_checker::touch_elsewhere(const access& now) {
  const checks::event& event = now.notice.event;
  if (now.own.has(checks::atomic) && now.own.has(checks::writes)) order_.signal(now.place.address);
  if (!now.place.is_local) {
    if (launch_->is_promised) check_promise(now);
    for (std::uint32_t byte = 0; byte < event.size_bytes; byte += 1U << event.global_shift)
      touch(launch_->past.global_cell(now.place.address + byte, event.global_shift), now);
    return;
  }
  const std::uint64_t distance = now.place.address - reinterpret_cast<std::uint64_t>(launch_->memory);
  group_checker& holder = launch_->slots[distance / launch_->group_bytes];
  const std::uint64_t offset = (distance % launch_->group_bytes) - launch_->local_offset;
  if (offset >= launch_->local_bytes || holder.launch_ == nullptr) return;  // A private array.
  if (&holder != this && (launch_->kinds & checks::groups) != 0) {
    holder.last_visit_ = item_of(now);
    holder.visited_after_ = order_.wide_barriers();
  }
  const std::uint64_t end = std::min<std::uint64_t>(offset + event.size_bytes, launch_->local_bytes);
  for (std::uint64_t byte = offset; byte < end; byte += 1U << event.local_shift)
    touch(holder.local_cell(byte, event.local_shift), now);
}

void group_checker::touch(cell past, const access& now) {
  for (std::size_t slot = 0; slot < cell::stamps; ++slot) {
    const stamp earlier{past[slot].get()};
    if (earlier.time() >= order_.floor() && conflicts(earlier, now.own) &&
        (launch_->kinds & checks::races) != 0 &&
        !order_.precedes(earlier, now.own.position(), now.notice.width))
      launch_->findings.race(item_of(now), now.place, earlier, launch_->past.owner_of(earlier.time()));
  }
  if (now.place.is_local && past[0].get() == 0) {
    if ((now.notice.event.how & checks::overwrites) != 0) return past[0].set(now.own.bits);
    if (unwritten_read_.notice == nullptr && (launch_->kinds & checks::unwritten) != 0)
      unwritten_read_ = item_of(now);
  }
  remember(past, now);
}

bool group_checker::conflicts(stamp earlier, stamp own) const {
  const stamp either{earlier.bits | own.bits};
  if (!either.has(checks::writes)) return false;
  if (!earlier.has(checks::atomic) || !own.has(checks::atomic)) return true;
  return either.has(checks::group_scope) && !order_.is_own(earlier);
}

void group_checker::remember(cell past, const access& now) const {
  if (now.own.has(checks::writes) && !now.own.has(checks::atomic)) return past[0].set(now.own.bits);
  // A read of the launch before is the last to go: a promise about that launch may yet be broken.
  const std::size_t newer = past[1].get() >= past[2].get() ? 1 : 2;
  const std::size_t older = 3 - newer;
  for (const std::size_t slot : {newer, older}) {
    const stamp held{past[slot].get()};
    const bool is_alike = held.has(checks::writes) == now.own.has(checks::writes);
    if (slot == newer && (!is_alike || held.time() < order_.floor())) continue;
    const bool matters_less = !is_alike && now.own.has(checks::writes);
    if (matters_less || order_.precedes(held, now.own.position(), now.notice.width))
      return past[slot].set(now.own.bits);
  }
}

void group_checker::check_promise(const access& now) {
  const std::uint32_t width = now.notice.width;
  const std::uint64_t waited = grown_to(packets_, now.own.position() / width).waited;
  if ((waited >> (now.own.position() % width) & 1U) != 0) return;
  history& past = launch_->past;
  // The other kernel's cells may be of any size.
  for (std::uint32_t shift = 0; shift <= checks::widest_shift; ++shift) {
    for (std::uint32_t byte = 0; past.has_cells(shift) && byte < now.notice.event.size_bytes;
         byte += 1U << shift) {
      for (std::size_t slot = 0; slot < cell::stamps; ++slot) {
        const stamp earlier{past.global_cell(now.place.address + byte, shift)[slot].get()};
        const bool commute = earlier.has(checks::atomic) && now.own.has(checks::atomic);
        if (earlier.time() >= past.previous_start() && earlier.time() < past.start() && earlier.bits != 0 &&
            !commute && (earlier.has(checks::writes) || now.own.has(checks::writes)))
          launch_->findings.false_promise(item_of(now), now.place, earlier);
      }
    }
  }
}

}  // namespace kerjit::backend::cpu
