// Making and reading a device_value.
#include <kerjit/algorithms/terms.hpp>

#include <cstring>
#include <span>

#include "runtime/queue_state.hpp"

namespace kerjit::detail {

void* allocate_value(queue& q, std::size_t size_bytes, std::size_t alignment, allocation_handle& owner) {
  return access::state(q)->work_memory().cut(q, size_bytes, alignment, owner);
}

void read_value(queue& q, const bytes& from, void* to) {
  if (access::state(q)->device().is_cpu()) {
    q.wait();
    std::memcpy(to, from.data, from.size);
  } else {
    q.copy(view{static_cast<std::byte*>(from.data), from.size},
           std::span{static_cast<std::byte*>(to), from.size});
  }
}

}  // namespace kerjit::detail
