// Arrays as text.
#pragma once

#include <kerjit/algorithms/derived.hpp>

#include <iosfwd>
#include <string>

namespace kerjit {
namespace detail {

/// Without a queue, it makes one on the device of the formula's memory.
std::string array_text(queue* q, const formula& from, const element_type& type);

template <class From>
std::string text_of(queue* q, const From& from) {
  static_assert(scalar<value_of<From>>, "kerjit: only arrays of numbers are printed");
  const kept_term<From, value_of<From>> source{from};
  return array_text(q, source.description.erased(), element_type_of<value_of<From>>);
}

}  // namespace detail

/// As NumPy prints it: of more than 1,000 elements, only the first and last three along each axis are
/// computed and shown. It waits for the queue.
template <array_expression From>
std::string to_string(queue& q, const From& from) {
  return detail::text_of(&q, from);
}

/// Likewise, after the work of the queues that allocated its memory.
template <array_expression From>
std::string to_string(const From& from) {
  return detail::text_of(nullptr, from);
}

template <class Traits, array_expression From>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const From& from) {
  return out << to_string(from);
}

}  // namespace kerjit
