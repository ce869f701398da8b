// What keeps an algorithm right when its operands share memory.
#pragma once

#include "algorithms/machinery/iteration_space.hpp"

namespace kerjit::algorithms {

/// The same memory as other numbers.
template <class Number>
view<Number> viewed_as(const operand& memory) {
  return detail::access::make<view<Number>>(
      detail::allocation_handle{memory.owner}, static_cast<Number*>(const_cast<void*>(memory.data)),
      static_cast<std::size_t>(memory.size) * memory.type->size_bytes / sizeof(Number));
}

bool ranges_meet(const operand& a, const operand& b);
/// Whether it is memory whose range meets that of one of these.
bool meets_any(const operand& source, detail::list<const operand> destinations);

/// The formula that gives its one operand, which it borrows.
formula copy_of(const operand& one);
/// An assignment between arrays of one type.
void copy_array(queue& q, const operand& to, const operand& from);

/// Throws errc::invalid if two elements of the iteration space's destinations may be in one place.
void check_destinations(const iteration_space& arrays);

/// Makes the iteration space read a copy of each array that one of its destinations could overwrite too
/// early. An array that is itself a destination needs none.
void protect_sources(queue& q, iteration_space& arrays);
/// Likewise for a contiguous destination that is not in the iteration space.
void protect_sources(queue& q, iteration_space& arrays, const operand& destination);

}  // namespace kerjit::algorithms
