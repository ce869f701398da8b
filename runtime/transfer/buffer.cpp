// Allocates buffers.
#include <kerjit/error.hpp>
#include <kerjit/runtime/buffer.hpp>

#include <fmt/format.h>

#include "runtime/memory/allocation.hpp"
#include "runtime/queue/queue_state.hpp"

namespace kerjit::detail {
namespace {

allocation_handle allocate_once(runtime::queue_state& q, memory_kind kind, std::size_t size_bytes) {
  const bool is_pinned = kind == memory_kind::pinned;
  allocation_handle made = is_pinned ? runtime::allocation::pinned(q.device(), size_bytes)
                                     : runtime::allocation::on_device(q.stream(), size_bytes);
  if (is_pinned) made->set_home(q.stream());
  made->contents().begin(q.own_collection(), made->extent());
  return made;
}

}  // namespace

void* allocate(queue& q, memory_kind kind, std::size_t count, std::size_t element_bytes,
               allocation_handle& owner) {
  if (count == 0) return nullptr;
  constexpr std::size_t max_bytes = std::size_t{1} << 56U;
  if (count > max_bytes / element_bytes) {
    throw error{errc::memory_allocation, fmt::format("cannot allocate {} elements of {} bytes",
                                                     static_cast<std::int64_t>(count), element_bytes)};
  }
  runtime::queue_state& state = *access::state(q);
  runtime::reclaimer& garbage = state.device().garbage();
  state.make_room(count * element_bytes);
  garbage.collect_some();
  try {
    owner = allocate_once(state, kind, count * element_bytes);
  } catch (const error& failure) {
    if (failure.code() != errc::memory_allocation) throw;
    // Buffers that the user has dropped may still be held by a batch, or by work that is running.
    if (!state.is_recording()) state.flush("allocate");
    for (const auto& each : state.device().streams().all()) each->release_spares();
    garbage.drain();
    if (kind == memory_kind::pinned || state.device().has().host_memory)
      state.device().pinned().release_idle();
    owner = allocate_once(state, kind, count * element_bytes);
  }
  return owner->data();
}

}  // namespace kerjit::detail
