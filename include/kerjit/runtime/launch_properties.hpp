// The properties of one launch: `q.launch(k, shape, properties{...}, arguments...)`.
#pragma once

#include <kerjit/runtime/device.hpp>  // First, or g++ says that its feature shadows the property of that name.
#include <kerjit/runtime/range.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>

namespace kerjit {

/// All that a launch says besides its arguments. Arrays are indexed by axis, fastest first.
struct launch_options {
  std::array<std::int64_t, 3> global_size{1, 1, 1};
  std::array<std::int64_t, 3> local_size{1, 1, 1};  ///< Only for an nd_item kernel.
  std::array<std::int64_t, 3> global_offset{};
  std::array<std::int64_t, 3> cluster_size{1, 1, 1};
  std::size_t scratch_bytes = 0;
  std::int64_t group_size_hint = 0;
  /// It loads each element of a span of this size once at most, so it may as well compute them.
  std::int64_t single_pass_size = 0;
  bool has_scratch = false;
  bool has_clusters = false;
  bool root_sync = false;
  bool independent = false;      ///< `opportunistic_queue_serialize`
  bool any_group_order = false;  ///< No group waits for another, although they share atomics.
  bool is_brief = false;         ///< It takes microseconds on one core, although it has loops.
  bool has_reducers = false;
  std::uint8_t run_bits = 0;  ///< As in `ir::reducer_argument`; only where a thread runs whole groups.
  /// All that it does is to overwrite the whole of its first argument, with one store to each element.
  bool only_replaces_first = false;

  friend bool operator==(const launch_options&, const launch_options&) = default;
};

struct work_group_scratch_size_key {};
struct work_group_size_hint_key {};
struct global_offset_key {};
struct cluster_size_key {};
struct use_root_sync_key {};
struct opportunistic_queue_serialize_key {};

namespace detail {

template <class Key, bool launch_options::* Flag>
struct launch_flag {
  using key = Key;
  using subject = launch_options;
  constexpr void apply(launch_options& options) const { options.*Flag = true; }
};

}  // namespace detail

/// The bytes behind `get_work_group_scratch_memory`, in each work-group.
struct work_group_scratch_size {
  using key = work_group_scratch_size_key;
  using subject = launch_options;

  constexpr explicit work_group_scratch_size(std::integral auto size_bytes)
      : value{static_cast<std::size_t>(size_bytes)} {}

  constexpr void apply(launch_options& options) const {
    options.scratch_bytes = value;
    options.has_scratch = true;
  }

  std::size_t value;
};

/// The items in a range's work-groups, in place of the library's choice, as far as the kernel allows.
struct work_group_size_hint {
  using key = work_group_size_hint_key;
  using subject = launch_options;

  constexpr explicit work_group_size_hint(std::integral auto items)
      : value{static_cast<std::int64_t>(items)} {}

  constexpr void apply(launch_options& options) const { options.group_size_hint = value; }

  std::int64_t value;
};

/// Added to every global id.
template <std::size_t Rank>
struct global_offset : range<Rank> {
  using key = global_offset_key;
  using subject = launch_options;
  using range<Rank>::range;
  constexpr void apply(launch_options& options) const { options.global_offset = this->by_axis(0); }
};

template <std::integral... Offsets>
global_offset(Offsets...) -> global_offset<sizeof...(Offsets)>;

/// The work-groups in a cluster. It must divide their number in each dimension.
template <std::size_t Rank>
struct cluster_size : range<Rank> {
  using key = cluster_size_key;
  using subject = launch_options;
  using range<Rank>::range;
  constexpr void apply(launch_options& options) const {
    options.cluster_size = this->by_axis();
    options.has_clusters = true;
  }
};

template <std::integral... Extents>
cluster_size(Extents...) -> cluster_size<sizeof...(Extents)>;

/// Allows the root group's barrier. The launch may have at most `kernel::max_work_groups` work-groups.
inline constexpr detail::launch_flag<use_root_sync_key, &launch_options::root_sync> use_root_sync{};

/// The promise that this launch has no hazard with the one before it, even where their memory overlaps.
inline constexpr detail::launch_flag<opportunistic_queue_serialize_key, &launch_options::independent>
    opportunistic_queue_serialize{};

}  // namespace kerjit
