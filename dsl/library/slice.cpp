// Slices of an mdspan.
#include <fmt/core.h>
#include <kerjit/dsl/choice.hpp>
#include <kerjit/dsl/math.hpp>
#include <kerjit/dsl/span.hpp>

namespace kerjit::detail {

handle narrow_dimension(handle base, const between<index, index, index>& chosen, var<std::int64_t>& extent,
                        var<std::int64_t>& stride, std::size_t element_bytes) {
  const auto wide = [](const index& i) { return var<std::int64_t>{convert(ir::type::i64, i.value)}; };
  const var<std::int64_t> first = wide(chosen.first);
  const var<std::int64_t> step = wide(chosen.step);
  const var<std::int64_t> distance = (wide(chosen.end) - first) * clamp(step, -1, 1);
  const var<std::int64_t> count = where(distance > 0, ((distance - 1) / max(abs(step), 1)) + 1, 0);
  const var<std::int64_t> last = first + ((count - 1) * step);
  // This address moves nothing. It carries the bound, so the checked mode tests both ends at each access.
  const handle checked = element_address(base, last.node, 0, &extent.node);
  const handle start = strided_address(checked, first.node, stride.node, extent.node, element_bytes);
  extent = count;
  stride *= step;
  return start;
}

std::size_t axis_index(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count)
    throw error{errc::invalid, fmt::format("an array of rank {} has no axis {}", rank, axis)};
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

}  // namespace kerjit::detail
