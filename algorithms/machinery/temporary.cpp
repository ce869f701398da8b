#include "algorithms/machinery/temporary.hpp"

#include <kerjit/runtime/buffer.hpp>

namespace kerjit::algorithms {

temporary::temporary(queue& q, const detail::element_type& type, const sizes& shape)
    : shape_{shape}, strides_{shape} {
  allocate(q, type, product(shape));
  detail::dense_strides(shape.data(), strides_.data(), shape.size());
}

temporary::temporary(queue& q, const detail::element_type& type, const sizes& shape, std::size_t axis,
                     std::int64_t pitch)
    : shape_{shape}, strides_{shape} {
  std::int64_t count = round_up(shape[axis], pitch);
  for (std::size_t d = shape.size(); d-- > 0;) {
    strides_[d] = d == axis ? 1 : count;
    if (d != axis) count *= shape[d];
  }
  allocate(q, type, count);
}

void temporary::allocate(queue& q, const detail::element_type& type, std::int64_t count) {
  const void* const first = detail::allocate(q, detail::memory_kind::device, static_cast<std::size_t>(count),
                                             type.size_bytes, memory_);
  flat_ = {operand_kind::memory, &type, memory_.erased(), first, count, 1, nullptr, nullptr};
}

operand temporary::shaped() const {
  operand whole = flat_;
  whole.rank = shape_.size();
  whole.extents = shape_.data();
  whole.strides = strides_.data();
  return whole;
}

}  // namespace kerjit::algorithms
