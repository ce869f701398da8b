// The algorithms that write contiguous elements, given a strided_view to write.
#pragma once

#include <kerjit/algorithms/histogram.hpp>
#include <kerjit/algorithms/reduce.hpp>
#include <kerjit/algorithms/scan.hpp>

#include <cstddef>
#include <type_traits>

namespace kerjit {
namespace detail {

/// Calls `write` with a view that stands for the elements in row-major order. Unless it `writes_all`, the
/// view starts with their values.
template <class T, std::size_t Rank, class Write>
auto write_in_order(queue& q, const strided_view<T, Rank>& to, bool writes_all, const Write& write) {
  const strided_bytes target = strided_bytes_of(to);
  if (target.is_dense()) return write(to.elements());
  const view<T> in_order = buffer<T>{q, target.count};
  if (!writes_all) q.copy(to, in_order);
  if constexpr (std::is_void_v<decltype(write(in_order))>) {
    write(in_order);
    q.copy(in_order, to);
  } else {
    auto result = write(in_order);
    q.copy(in_order, to);
    return result;
  }
}

/// Throws errc::invalid unless the destination of a scan along an axis has the source's shape, or one
/// dimension.
void check_scanned_shape(const operand& to, list<const operand> from);

template <class To, class From, class... Rest>
void check_lines(const To& to, const From& from, const Rest&... /*rest*/) {
  const auto& whole = term_of(from);
  const auto operands = operands_of(whole);
  check_scanned_shape(operand_of(to), {operands.data(), operands.size()});
}

}  // namespace detail

#define KJ_INTO_STRIDED(name, writes_all, scans)                                                  \
  template <detail::strided_memory To, class... Rest>                                             \
  auto queue::name(const To& to, const Rest&... rest) {                                           \
    if constexpr ((scans) && detail::one_of<along, Rest...>)                                      \
      detail::check_lines(detail::with_strides(to), rest...);                                     \
    return detail::write_in_order(*this, detail::with_strides(to), writes_all,                    \
                                  [&](const auto& in_order) { return name(in_order, rest...); }); \
  }
KJ_INTO_STRIDED(reduce_into, true, false)
KJ_INTO_STRIDED(inclusive_scan, true, true)
KJ_INTO_STRIDED(exclusive_scan, true, true)
KJ_INTO_STRIDED(copy_if, false, false)
KJ_INTO_STRIDED(histogram, true, false)
#undef KJ_INTO_STRIDED

}  // namespace kerjit
