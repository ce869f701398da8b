// Where a work-item is: item, nd_item and the groups around it. The last dimension varies fastest.
#pragma once

#include <kerjit/dsl/pointer.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace kerjit {
namespace detail {

/// What can be asked about one dimension of a launch.
enum class coordinate : std::uint8_t {
  global_id,        ///< With the offset.
  global_position,  ///< Without it.
  global_size,
  global_offset,
  local_id,
  local_size,
  group_id,
  group_count,
  id_in_cluster,
  cluster_size,
  cluster_id,
  cluster_count,
};

handle query(coordinate what, std::size_t rank, std::size_t dimension);
handle linear_id(coordinate id, coordinate size, std::size_t rank);
handle linear_size(coordinate size, std::size_t rank);

template <std::size_t Rank>
struct ranked {
  static_assert(Rank >= 1 && Rank <= 3, "kerjit: a launch has one, two or three dimensions");
  static constexpr std::size_t rank = Rank;

 protected:
  static var<int> small(coordinate what, std::size_t d) { return var<int>{query(what, Rank, d)}; }
  static var<std::int64_t> large(coordinate what, std::size_t d) {
    return var<std::int64_t>{query(what, Rank, d)};
  }
  static var<int> small_id(coordinate id, coordinate size) { return var<int>{linear_id(id, size, Rank)}; }
  static var<std::int64_t> large_id(coordinate id, coordinate size) {
    return var<std::int64_t>{linear_id(id, size, Rank)};
  }
  static var<int> small_size(coordinate size) { return var<int>{linear_size(size, Rank)}; }
  static var<std::int64_t> large_size(coordinate size) { return var<std::int64_t>{linear_size(size, Rank)}; }
};

/// An item<1> is its own id.
struct sole_id : var<std::int64_t> {
  sole_id() : var{query(coordinate::global_id, 1, 0)} {}
};
struct several_ids {};

}  // namespace detail

template <std::size_t Rank>
class group;

/// The index of a kernel that is launched over a `range`, in work-groups of the library's choosing.
template <std::size_t Rank = 1>
class item : public detail::ranked<Rank>,
             public std::conditional_t<Rank == 1, detail::sole_id, detail::several_ids> {
  using enum detail::coordinate;

 public:
  static constexpr ir::index_kind index_kind = ir::index_kind::range;

  [[nodiscard]] var<std::int64_t> get_id(std::size_t d) const { return this->large(global_id, d); }
  [[nodiscard]] var<std::int64_t> operator[](std::size_t d) const { return get_id(d); }
  [[nodiscard]] var<std::int64_t> get_range(std::size_t d) const { return this->large(global_size, d); }
  [[nodiscard]] var<std::int64_t> get_offset(std::size_t d) const { return this->large(global_offset, d); }
  /// Counts from zero, whatever the offset.
  [[nodiscard]] var<std::int64_t> get_linear_id() const {
    return this->large_id(global_position, global_size);
  }

#define KJ_NEEDS_AN_ND_ITEM(result, name)                                                                \
  KJ_MISTAKE(                                                                                            \
      "an item has get_id(d) and get_range(d); for work-groups, take an nd_item and launch an nd_range") \
  result name const;
  KJ_NEEDS_AN_ND_ITEM(var<std::int64_t>, get_global_id(std::size_t))
  KJ_NEEDS_AN_ND_ITEM(var<int>, get_local_id(std::size_t))
  KJ_NEEDS_AN_ND_ITEM(var<std::int64_t>, get_group(std::size_t))
  KJ_NEEDS_AN_ND_ITEM(group<Rank>, get_group())
#undef KJ_NEEDS_AN_ND_ITEM
};

/// The index of a tile kernel: one program of a `range`, which works on whole tiles.
template <std::size_t Rank = 1>
class tile_item : public item<Rank> {
 public:
  static constexpr ir::index_kind index_kind = ir::index_kind::tiles;
};

/// Consecutive items of a work-group, in linear order. The last sub-group of a work-group may be partial.
class sub_group {
 public:
  static constexpr memory_scope fence_scope = memory_scope::sub_group;

  [[nodiscard]] var<int> get_local_id(std::size_t /*dimension*/ = 0) const { return get_local_linear_id(); }
  [[nodiscard]] var<int> get_local_linear_id() const {
    return var<int>{detail::emit(ir::opcode::lane, ir::type::i32)};
  }
  /// The items in this sub-group.
  [[nodiscard]] var<int> get_local_range(std::size_t /*dimension*/ = 0) const {
    return get_local_linear_range();
  }
  [[nodiscard]] var<int> get_local_linear_range() const;
  /// The items in a whole one: 32 unless the kernel declares another `sub_group_size`.
  [[nodiscard]] var<int> get_max_local_range(std::size_t /*dimension*/ = 0) const {
    return var<int>{detail::emit(ir::opcode::sub_group_size, ir::type::i32)};
  }
  [[nodiscard]] var<int> get_group_id(std::size_t /*dimension*/ = 0) const { return get_group_linear_id(); }
  [[nodiscard]] var<int> get_group_linear_id() const {
    return var<int>{detail::emit(ir::opcode::sub_group_id, ir::type::i32)};
  }
  [[nodiscard]] var<int> get_group_range(std::size_t /*dimension*/ = 0) const {
    return get_group_linear_range();
  }
  [[nodiscard]] var<int> get_group_linear_range() const;
  [[nodiscard]] var<bool> leader() const;
};

/// A work-group.
template <std::size_t Rank = 1>
class group : public detail::ranked<Rank> {
  using enum detail::coordinate;

 public:
  static constexpr memory_scope fence_scope = memory_scope::work_group;

  [[nodiscard]] var<int> get_local_id(std::size_t d) const { return this->small(local_id, d); }
  [[nodiscard]] var<int> get_local_linear_id() const { return this->small_id(local_id, local_size); }
  [[nodiscard]] var<int> get_local_range(std::size_t d) const { return this->small(local_size, d); }
  [[nodiscard]] var<int> get_local_linear_range() const { return this->small_size(local_size); }
  [[nodiscard]] var<std::int64_t> get_group_id(std::size_t d) const { return this->large(group_id, d); }
  [[nodiscard]] var<std::int64_t> get_group_linear_id() const {
    return this->large_id(group_id, group_count);
  }
  [[nodiscard]] var<std::int64_t> get_group_range(std::size_t d) const { return this->large(group_count, d); }
  [[nodiscard]] var<std::int64_t> get_group_linear_range() const { return this->large_size(group_count); }
  [[nodiscard]] var<bool> leader() const { return get_local_linear_id() == 0; }
};

/// The work-groups that `cluster_size` runs together; one group in a launch without it.
template <std::size_t Rank = 1>
class cluster_group : public detail::ranked<Rank> {
  using enum detail::coordinate;

 public:
  static constexpr memory_scope fence_scope = memory_scope::cluster;

  /// This work-group's place in its cluster, and the cluster's size in work-groups.
  [[nodiscard]] var<int> get_group_id(std::size_t d) const { return this->small(id_in_cluster, d); }
  [[nodiscard]] var<int> get_group_linear_id() const { return this->small_id(id_in_cluster, cluster_size); }
  [[nodiscard]] var<int> get_group_range(std::size_t d) const { return this->small(cluster_size, d); }
  [[nodiscard]] var<int> get_group_linear_range() const { return this->small_size(cluster_size); }

  [[nodiscard]] var<std::int64_t> get_cluster_id(std::size_t d) const { return this->large(cluster_id, d); }
  [[nodiscard]] var<std::int64_t> get_cluster_linear_id() const {
    return this->large_id(cluster_id, cluster_count);
  }
  [[nodiscard]] var<std::int64_t> get_cluster_range(std::size_t d) const {
    return this->large(cluster_count, d);
  }

  /// Items count work-group by work-group.
  [[nodiscard]] var<int> get_local_linear_id() const {
    return get_group_linear_id() * this->small_size(local_size) + this->small_id(local_id, local_size);
  }
  [[nodiscard]] var<int> get_local_linear_range() const {
    return get_group_linear_range() * this->small_size(local_size);
  }
  [[nodiscard]] var<bool> leader() const { return get_local_linear_id() == 0; }

  /// The same work-group memory in the cluster's group with this linear id. The peer must be running: put a
  /// cluster barrier before the first access and after the last.
  template <class T>
  [[nodiscard]] ptr<T> map_to_peer(const ptr<T>& local, const var<int>& peer) const {
    return ptr<T>{detail::emit(ir::opcode::peer_address, ir::type::pointer, {local.node, peer.node})};
  }
};

/// Every item of the launch. Its barrier needs the `use_root_sync` launch property.
template <std::size_t Rank = 1>
class root_group : public detail::ranked<Rank> {
  using enum detail::coordinate;

 public:
  static constexpr memory_scope fence_scope = memory_scope::device;

  [[nodiscard]] var<std::int64_t> get_local_id(std::size_t d) const {
    return this->large(global_position, d);
  }
  [[nodiscard]] var<std::int64_t> get_local_linear_id() const {
    return this->large_id(global_position, global_size);
  }
  [[nodiscard]] var<std::int64_t> get_local_range(std::size_t d) const { return this->large(global_size, d); }
  [[nodiscard]] var<std::int64_t> get_local_linear_range() const { return this->large_size(global_size); }
  [[nodiscard]] var<bool> leader() const { return get_local_linear_id() == 0; }
};

/// The index of a kernel that is launched over an `nd_range`.
template <std::size_t Rank = 1>
class nd_item : public detail::ranked<Rank> {
  using enum detail::coordinate;

 public:
  static constexpr ir::index_kind index_kind = ir::index_kind::nd_range;

  [[nodiscard]] var<std::int64_t> get_global_id(std::size_t d) const { return this->large(global_id, d); }
  /// Counts from zero, whatever the offset.
  [[nodiscard]] var<std::int64_t> get_global_linear_id() const {
    return get_root_group().get_local_linear_id();
  }
  [[nodiscard]] var<std::int64_t> get_global_range(std::size_t d) const {
    return this->large(global_size, d);
  }
  [[nodiscard]] var<std::int64_t> get_offset(std::size_t d) const { return this->large(global_offset, d); }
  [[nodiscard]] var<int> get_local_id(std::size_t d) const { return get_group().get_local_id(d); }
  [[nodiscard]] var<int> get_local_linear_id() const { return get_group().get_local_linear_id(); }
  [[nodiscard]] var<int> get_local_range(std::size_t d) const { return get_group().get_local_range(d); }
  [[nodiscard]] var<std::int64_t> get_group(std::size_t d) const { return get_group().get_group_id(d); }
  [[nodiscard]] var<std::int64_t> get_group_linear_id() const { return get_group().get_group_linear_id(); }
  [[nodiscard]] var<std::int64_t> get_group_range(std::size_t d) const {
    return get_group().get_group_range(d);
  }

  [[nodiscard]] sub_group get_sub_group() const { return {}; }
  [[nodiscard]] group<Rank> get_group() const { return {}; }
  [[nodiscard]] cluster_group<Rank> get_cluster_group() const { return {}; }
  [[nodiscard]] root_group<Rank> get_root_group() const { return {}; }
};

/// Like the `work_group_size` property, with sizes that are expressions over `constant` parameters.
void require_work_group_size(std::initializer_list<var<int>> sizes, detail::site where = KJ_HERE);

}  // namespace kerjit
