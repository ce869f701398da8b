// Copies and fills.
#include <kerjit/error.hpp>
#include <kerjit/runtime/buffer.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "dsl/ir/byte_range.hpp"
#include "runtime/backend/huge_pages.hpp"
#include "runtime/memory/allocation.hpp"
#include "runtime/queue/queue_state.hpp"

namespace kerjit {
namespace {

using runtime::allocation;

/// Up to this, copying the host's data twice costs less than waiting for the queue.
constexpr std::size_t max_staged_bytes = std::size_t{1} << 20U;

/// The most that a copy between the host and another GPU keeps on this one, on its way.
constexpr std::size_t max_relayed_bytes = std::size_t{64} << 20U;

std::uintptr_t address(const detail::bytes& memory) { return reinterpret_cast<std::uintptr_t>(memory.data); }

void check_reachable(const detail::bytes& memory, const runtime::device_state& device,
                     std::string_view verb) {
  const allocation* const owner = runtime::as_allocation(memory.owner);
  if (owner == nullptr || owner->is_reachable_from(device)) return;
  throw error{errc::invalid, fmt::format("a queue of {} cannot {} memory of {}: use a queue of that device",
                                         device.limits().name, verb, owner->device().limits().name)};
}

/// To a GPU, the CPU device's buffers are ordinary host memory.
bool is_ordinary_memory(const detail::bytes& memory, const runtime::device_state& device) {
  const allocation* const owner = runtime::as_allocation(memory.owner);
  return memory.is_host_range ||
         (owner != nullptr && owner->device().has().host_memory && !device.has().host_memory);
}

/// Null for the host's memory, pinned or not, and for the caller's own.
runtime::device_resources* gpu_of(const detail::bytes& memory) {
  const allocation* const owner = runtime::as_allocation(memory.owner);
  return owner != nullptr && !owner->is_pinned() && !owner->device().has().host_memory ? &owner->device()
                                                                                       : nullptr;
}

detail::bytes part_of(detail::bytes whole, std::size_t offset, std::size_t size) {
  whole.data = static_cast<std::byte*>(whole.data) + offset;
  whole.size = size;
  return whole;
}

/// With nothing to wait for, the CPU takes no longer over a copy than over staging it.
bool can_write_at_once(runtime::queue_state& queue, const detail::bytes& to) {
  if (!queue.device().has().host_memory || queue.is_deferring()) return false;
  allocation* const owner = runtime::as_allocation(to.owner);
  return (owner == nullptr || !owner->home_to_follow(queue.stream())) &&
         queue.stream().mark_unless_captured()->is_complete();
}

/// The fewest bytes, up to 16, that the pattern repeats after and that the memory is aligned to; else 0.
std::uint32_t period_of(const std::byte* pattern, std::size_t size, std::uintptr_t start) {
  for (std::uint32_t period = 1; period <= 16 && size % period == 0 && start % period == 0; period *= 2) {
    if (std::equal(pattern + period, pattern + size, pattern)) return period;
  }
  return 0;
}

/// Gives the queue's stream, which has all the work that a copy of this memory must follow.
runtime::ordered_stream& stream_for_host_copy(runtime::queue_state& queue, detail::counted* from,
                                              const detail::bytes& to) {
  queue.flush("copy to or from ordinary host memory");
  runtime::ordered_stream& stream = queue.stream();
  if (stream.is_captured()) {
    throw error{errc::invalid,
                "a queue cannot read into ordinary host memory while its stream is being captured"};
  }
  const std::array memory{from, to.owner};
  queue.announce(memory, runtime::queue_state::copy_uses(ir::byte_range::of(to.data, to.size)));
  runtime::note_uses(stream, memory);
  return stream;
}

/// Between the host and another GPU than the queue's, which only a copy between GPUs can reach.
void relay(queue& q, const detail::bytes& from, const detail::bytes& to, auto copy) {
  const buffer<std::byte> own{q, std::min(from.size, max_relayed_bytes)};
  for (std::size_t done = 0; done < from.size; done += own.size()) {
    const detail::bytes between = part_of(detail::bytes_of(own), 0, std::min(own.size(), from.size - done));
    copy(part_of(from, done, between.size), between);
    copy(between, part_of(to, done, between.size));
  }
}

}  // namespace

bool queue::prepare_read(const detail::bytes& from, void* to) {
  runtime::prefer_huge_pages(to, from.size);
  if (!state_->device().backend().is_directly_readable()) return false;
  check_reachable(from, state_->device(), "copy");
  stream_for_host_copy(*state_, from.owner, {}).wait();
  return true;
}

void queue::copy_bytes(const detail::bytes& from, const detail::bytes& to) {
  runtime::device_state& device = state_->device();
  if (from.size != to.size) {
    throw error{errc::invalid,
                fmt::format("a copy's source has {} bytes, but its destination has {}", from.size, to.size)};
  }
  if (from.data != to.data &&
      ir::byte_range::of(from.data, from.size).meets(ir::byte_range::of(to.data, to.size))) {
    throw error{errc::invalid, "a copy's source and destination overlap"};
  }
  if (device.has().host_memory) {
    check_reachable(from, device, "copy");
    check_reachable(to, device, "copy");
  }
  const bool reads_back = is_ordinary_memory(to, device);
  backend::copy_command copy{to.data, from.data, from.size, reads_back || is_ordinary_memory(from, device)};
  if (from.size == 0 || from.data == to.data) return reads_back ? wait() : void();
  if (const auto source = gpu_of(from), target = gpu_of(to);
      (source != nullptr && source != &device) || (target != nullptr && target != &device)) {
    if (source == nullptr || target == nullptr)
      return relay(*this, from, to, std::bind_front(&queue::copy_bytes, this));
    copy.from_device = source->backend().native();
    copy.to_device = target->backend().native();
  }
  if (!copy.borrows_host_memory) return state_->copy(copy, from.owner, to.owner);

  runtime::ordered_stream& stream = state_->stream();
  if (!reads_back && from.is_host_range &&
      ((from.size <= max_staged_bytes && !can_write_at_once(*state_, to)) || state_->is_recording() ||
       stream.is_captured())) {
    state_->make_room(from.size);
    const runtime::staged_bytes staged = state_->uploads().copy_of(from.data, from.size, device);
    return state_->write(backend::copy_command{to.data, staged.data, to.size}, to.owner,
                         staged.owner.erased());
  }
  stream_for_host_copy(*state_, from.owner, to).run(std::array{backend::command{copy}});
  if (reads_back) stream.after_wait();
}

void queue::fill_bytes(const detail::bytes& to, const void* pattern, std::size_t pattern_bytes) {
  check_reachable(to, state_->device(), "fill");
  if (to.size == 0) return;
  const auto* const first = static_cast<const std::byte*>(pattern);
  if (const std::uint32_t period = period_of(first, pattern_bytes, address(to))) {
    backend::fill_command fill{to.data, to.size / period, period};
    std::copy_n(first, period, fill.pattern.begin());
    return state_->write(fill, to.owner);
  }
  // Any other pattern is written once, then doubled.
  auto* const start = static_cast<std::byte*>(to.data);
  copy_bytes({nullptr, const_cast<void*>(pattern), pattern_bytes, true},
             {to.owner, start, pattern_bytes, false});
  for (std::size_t done = pattern_bytes; done < to.size; done *= 2) {
    state_->write(backend::copy_command{start + done, start, std::min(done, to.size - done)}, to.owner);
  }
}

}  // namespace kerjit
