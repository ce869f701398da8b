#include <kerjit/dsl/choice.hpp>
#include <kerjit/dsl/item.hpp>

#include <string>

namespace kerjit {
namespace detail {
namespace {

using ir::opcode;

var<int> small_axis(opcode op, std::size_t axis) { return var<int>{emit(op, ir::type::i32, {}, axis)}; }
var<std::int64_t> large_axis(opcode op, std::size_t axis) {
  return var<std::int64_t>{emit(op, ir::type::i64, {}, axis)};
}

bool is_small(coordinate what) {
  using enum coordinate;
  return what == local_id || what == local_size || what == id_in_cluster || what == cluster_size;
}

/// Axes past the launch's rank have size 1.
var<int> group_items() { return var<int>{linear_size(coordinate::local_size, 3)}; }

}  // namespace

handle query(coordinate what, std::size_t rank, std::size_t dimension) {
  if (dimension >= rank)
    refuse("dimension " + std::to_string(dimension) + " is asked for, of " + std::to_string(rank));
  const std::size_t axis = rank - 1 - dimension;
  const auto cluster = [&] { return small_axis(opcode::cluster_size, axis); };
  switch (what) {
    case coordinate::global_id:
      return (large_axis(opcode::global_id, axis) + large_axis(opcode::global_offset, axis)).node;
    case coordinate::global_position: return large_axis(opcode::global_id, axis).node;
    case coordinate::global_size: return large_axis(opcode::global_size, axis).node;
    case coordinate::global_offset: return large_axis(opcode::global_offset, axis).node;
    case coordinate::local_id: return small_axis(opcode::local_id, axis).node;
    case coordinate::local_size: return small_axis(opcode::local_size, axis).node;
    case coordinate::group_id: return large_axis(opcode::group_id, axis).node;
    case coordinate::group_count: return large_axis(opcode::group_count, axis).node;
    case coordinate::id_in_cluster: return cast<int>(large_axis(opcode::group_id, axis) % cluster()).node;
    case coordinate::cluster_id: return (large_axis(opcode::group_id, axis) / cluster()).node;
    case coordinate::cluster_count: return (large_axis(opcode::group_count, axis) / cluster()).node;
    case coordinate::cluster_size: break;
  }
  return cluster().node;
}

handle linear_id(coordinate id, coordinate size, std::size_t rank) {
  const ir::type type = is_small(id) ? ir::type::i32 : ir::type::i64;
  handle sum = query(id, rank, 0);
  for (std::size_t d = 1; d < rank; ++d) {
    sum = compute(opcode::add, type,
                  {compute(opcode::multiply, type, {sum, query(size, rank, d)}), query(id, rank, d)});
  }
  return sum;
}

handle linear_size(coordinate size, std::size_t rank) {
  const ir::type type = is_small(size) ? ir::type::i32 : ir::type::i64;
  handle product = query(size, rank, 0);
  for (std::size_t d = 1; d < rank; ++d)
    product = compute(opcode::multiply, type, {product, query(size, rank, d)});
  return product;
}

}  // namespace detail

var<int> sub_group::get_local_linear_range() const {
  const var<int> width = get_max_local_range();
  const var<int> items = detail::group_items();
  const var<int> last = (items - 1) % width + 1;
  return where(last != width && get_group_linear_id() == items / width, last, width);
}

var<int> sub_group::get_group_linear_range() const {
  return (detail::group_items() - 1) / get_max_local_range() + 1;
}

var<bool> sub_group::leader() const { return get_local_linear_id() == 0; }

void require_work_group_size(std::initializer_list<var<int>> sizes, detail::site where) {
  detail::locate(where);
  if (sizes.size() != detail::kernel_rank())
    detail::refuse("require_work_group_size needs one size for each dimension of the kernel");
  std::size_t axis = sizes.size();
  for (const var<int>& size : sizes)
    detail::emit(ir::opcode::require_local_size, ir::type::none, {size.node}, --axis);
}

}  // namespace kerjit
