#include "runtime/cpu/checks/group_numbering.hpp"

namespace kerjit::backend::cpu {

std::uint64_t group_numbering::number_of(const extents& id) const {
  std::int64_t outer = 0;
  std::int64_t rank = 0;
  for (std::size_t axis = 3; axis-- > 0;) {
    outer = (outer * (groups[axis] / cluster[axis])) + (id[axis] / cluster[axis]);
    rank = (rank * cluster[axis]) + (id[axis] % cluster[axis]);
  }
  return (static_cast<std::uint64_t>(outer) * product(cluster)) + static_cast<std::uint64_t>(rank);
}

extents group_numbering::id_of(std::uint64_t number) const {
  auto outer = static_cast<std::int64_t>(number / product(cluster));
  auto rank = static_cast<std::int64_t>(number % product(cluster));
  extents id{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t clusters = groups[axis] / cluster[axis];
    id[axis] = (outer % clusters * cluster[axis]) + (rank % cluster[axis]);
    outer /= clusters;
    rank /= cluster[axis];
  }
  return id;
}

}  // namespace kerjit::backend::cpu
