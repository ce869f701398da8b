// The properties of a kernel.
#pragma once

#include <kerjit/dsl/parameter.hpp>
#include <kerjit/dsl/property_list.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace kerjit {

struct traced_once_key {};
struct sub_group_size_key {};
struct work_group_size_key {};
struct max_work_group_size_key {};
struct max_linear_work_group_size_key {};
struct min_work_groups_per_unit_key {};
struct pipeline_stages_key {};
struct band_height_key {};
struct fast_math_key {};
struct no_contraction_key {};

namespace detail {

/// By itself, it only marks the list.
template <class Key>
struct kernel_property {
  using key = Key;
  using subject = ir::declared_properties;
  constexpr void apply(subject& /*declared*/) const {}
};

template <class Key, auto Member, bool Value>
struct declared_flag : kernel_property<Key> {
  constexpr void apply(ir::declared_properties& declared) const { declared.*Member = Value; }
};

template <class Key, auto Member, std::uint32_t Size>
struct declared_size : kernel_property<Key> {
  static_assert(Size > 0, "kerjit: a declared size must be at least 1");

  static constexpr std::uint32_t value = Size;
  constexpr void apply(ir::declared_properties& declared) const { declared.*Member = Size; }
};

template <class Key, auto Member, std::uint32_t... Sizes>
struct declared_shape : kernel_property<Key> {
  static constexpr std::size_t rank = sizeof...(Sizes);
  static_assert(rank >= 1 && rank <= 3, "kerjit: a work-group has one, two or three dimensions");
  static_assert(((Sizes > 0) && ...), "kerjit: a declared size must be at least 1");

  constexpr std::size_t operator[](std::size_t dimension) const { return std::array{Sizes...}[dimension]; }
  constexpr void apply(ir::declared_properties& declared) const {
    declared.*Member = {1, 1, 1};
    std::size_t axis = rank;
    (((declared.*Member)[--axis] = Sizes), ...);
  }
};

}  // namespace detail

/// For a kernel or a function whose lambda cannot be run twice. Nothing then notices a plain C++ object that
/// a traced branch or loop changes, or a `$return` in a plain helper.
inline constexpr detail::kernel_property<traced_once_key> traced_once{};

/// The kernel runs in sub-groups of exactly this width, or not at all.
template <std::uint32_t Size>
inline constexpr detail::declared_size<sub_group_size_key, &ir::declared_properties::sub_group_size, Size>
    sub_group_size{};

/// The exact shape of a work-group, in the order of the launch's range.
template <std::uint32_t... Sizes>
inline constexpr detail::declared_shape<work_group_size_key, &ir::declared_properties::work_group_size,
                                        Sizes...>
    work_group_size{};

/// A bound on each dimension of a work-group.
template <std::uint32_t... Sizes>
inline constexpr detail::declared_shape<max_work_group_size_key,
                                        &ir::declared_properties::max_work_group_size, Sizes...>
    max_work_group_size{};

/// A bound on the items in a work-group.
template <std::uint32_t Size>
inline constexpr detail::declared_size<max_linear_work_group_size_key,
                                       &ir::declared_properties::max_linear_work_group_size, Size>
    max_linear_work_group_size{};

/// A hint for a kernel that declares or bounds its work-group: a GPU gives each item only so many registers
/// that this many groups fit one compute unit.
template <std::uint32_t Count>
inline constexpr detail::declared_size<min_work_groups_per_unit_key,
                                       &ir::declared_properties::min_work_groups_per_unit, Count>
    min_work_groups_per_unit{};

/// For a tile kernel on a GPU: each load in a loop has at most so many tiles under way.
template <std::uint32_t Count>
inline constexpr detail::declared_size<pipeline_stages_key, &ir::declared_properties::pipeline_stages, Count>
    pipeline_stages{};

/// For a tile kernel on a GPU: its programs start column by column, in bands of so many rows of the range.
template <std::uint32_t Rows>
inline constexpr detail::declared_size<band_height_key, &ir::declared_properties::band_height, Rows>
    band_height{};

/// Every float division, root and transcendental function may use the hardware's approximation.
inline constexpr detail::declared_flag<fast_math_key, &ir::declared_properties::fast_math, true> fast_math{};

/// `a * b + c` rounds twice, as written, instead of becoming one fused multiply-add.
inline constexpr detail::declared_flag<no_contraction_key, &ir::declared_properties::contraction, false>
    no_contraction{};

}  // namespace kerjit
