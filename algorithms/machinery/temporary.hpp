// An array that an algorithm keeps for some of its launches.
#pragma once

#include <kerjit/runtime/queue.hpp>

#include "algorithms/machinery/iteration_space.hpp"

namespace kerjit::algorithms {

class temporary {
 public:
  /// Dense, in row-major order.
  temporary(queue& q, const detail::element_type& type, const sizes& shape);
  /// Contiguous along `axis`. Each line starts at a multiple of `pitch` elements.
  temporary(queue& q, const detail::element_type& type, const sizes& shape, std::size_t axis,
            std::int64_t pitch = 1);

  /// It borrows from this.
  [[nodiscard]] operand shaped() const;
  /// All of its memory, in one dimension.
  [[nodiscard]] const operand& flat() const { return flat_; }

 private:
  void allocate(queue& q, const detail::element_type& type, std::int64_t count);

  sizes shape_;
  sizes strides_;
  detail::allocation_handle memory_;
  operand flat_{};
};

}  // namespace kerjit::algorithms
