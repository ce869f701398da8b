#include "algorithms/machinery/workspace.hpp"

#include <kerjit/runtime/buffer.hpp>

#include <algorithm>
#include <bit>

#include "runtime/memory/allocation.hpp"
#include "runtime/queue/queue_state.hpp"

namespace kerjit::algorithms {
namespace {

constexpr std::size_t block_bytes = 4096;

/// Not through a batch, which drops its later commands if a kernel fails to compile.
void clear_now(queue& q, const view<std::uint64_t>& memory) {
  const backend::command clear = backend::fill_command{memory.data(), memory.size_bytes()};
  detail::access::state(q)->stream().run({&clear, 1});
}

/// Its atomics cannot be signals to anything outside their launch, so that may overlap others.
buffer<std::uint64_t> private_words(queue& q, std::size_t count) {
  buffer<std::uint64_t> words{q, count};
  runtime::as_allocation(detail::bytes_of(words).owner)->keep_private();
  return words;
}

void grow(queue& q, view<std::uint64_t>& kept, std::size_t count) {
  if (count <= kept.size()) return;
  const buffer<std::uint64_t> larger = private_words(q, std::bit_ceil(std::max(count, block_bytes)));
  clear_now(q, larger);
  kept = larger;
}

}  // namespace

workspace& workspace::of(const queue& q) { return detail::access::state(q)->attached().get<workspace>(); }

workspace::loan workspace::borrow(queue& q, std::size_t counters, std::size_t words, bool polls) {
  if (counters + words == 0) return {};
  runtime::queue_state& state = *detail::access::state(q);
  // A graph repeats its arguments, and may run beside this queue.
  if (state.is_recording() || state.stream().is_captured()) {
    const buffer<std::uint64_t> own = private_words(q, counters + words);
    polls ? q.fill(own, 0) : clear_now(q, own);
    return {own.subspan(0, counters), own.subspan(counters), 1};
  }
  const std::scoped_lock lock{mutex_};
  if (kept_.tag == UINT32_MAX) kept_ = {};
  grow(q, kept_.counters, counters);
  grow(q, kept_.words, words);
  return {kept_.counters.subspan(0, counters), kept_.words.subspan(0, words), ++kept_.tag};
}

void* workspace::cut(queue& q, std::size_t size_bytes, std::size_t alignment,
                     detail::allocation_handle& owner) {
  const auto new_block = [&](std::size_t bytes) {
    buffer<std::byte> block{q, bytes};
    runtime::as_allocation(detail::bytes_of(block).owner)->remember_writers();
    return block;
  };
  // Its kernel may run on any queue, or never, and that must not concern other values.
  if (detail::access::state(q)->is_recording()) {
    const view<std::byte> own = new_block(size_bytes);
    owner = detail::access::state(own);
    return own.data();
  }
  const std::scoped_lock lock{mutex_};
  std::size_t padding = -reinterpret_cast<std::uintptr_t>(uncut_.data()) & (alignment - 1);
  // Only another queue's first use of a block is ordered after this one, and each piece passes for a new
  // buffer.
  const detail::allocation_handle& block = detail::access::state(uncut_);
  if (padding + size_bytes > uncut_.size() || (block && block->has_guests())) {
    uncut_ = new_block(std::max(size_bytes, block_bytes));
    padding = 0;
  }
  void* const place = uncut_.data() + padding;
  owner = detail::access::state(uncut_);
  uncut_ = uncut_.subspan(padding + size_bytes);
  return place;
}

}  // namespace kerjit::algorithms
