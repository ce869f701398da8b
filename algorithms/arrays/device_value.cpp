// Making and reading a device_value.
#include <kerjit/algorithms/terms.hpp>
#include <kerjit/error.hpp>

#include <cstring>
#include <span>

#include "algorithms/machinery/workspace.hpp"
#include "runtime/memory/allocation.hpp"
#include "runtime/queue/loop_scope.hpp"
#include "runtime/queue/queue_state.hpp"

namespace kerjit::detail {

void* allocate_value(queue& q, std::size_t size_bytes, std::size_t alignment, allocation_handle& owner) {
  return algorithms::workspace::of(q).cut(q, size_bytes, alignment, owner);
}

loop_guard::loop_guard() noexcept : loops_begun_{runtime::loop_scope::begun()} {}

loop_guard& loop_guard::operator=(const loop_guard& /*other*/) {
  if (loops_begun_ < runtime::loop_scope::innermost()) {
    throw error{
        errc::invalid,
        "a device_value from outside repeat_while is assigned to inside it, which would happen once and "
        "not in each pass; for `a = b`, write `q.assign(a.elements(), b)`"};
  }
  return *this;
}

void read_value(queue& q, const bytes& from, void* to) {
  runtime::queue_state& home = *access::state(q);
  home.flush("read a device_value");
  home.announce(std::array{from.owner}, std::array{runtime::memory_use{.reads = true}});
  for (const std::shared_ptr<runtime::ordered_stream>& writer :
       runtime::as_allocation(from.owner)->writers()) {
    writer->batch().flush();
    // Its queue may be gone, and with it a stream of the caller's.
    if (const auto done = writer->mark_unless_captured()) writer->wait(*done);
  }
  if (home.device().has().host_memory) {
    q.wait();
    std::memcpy(to, from.data, from.size);
  } else {
    q.copy(view{static_cast<std::byte*>(from.data), from.size},
           std::span{static_cast<std::byte*>(to), from.size});
  }
}

}  // namespace kerjit::detail
