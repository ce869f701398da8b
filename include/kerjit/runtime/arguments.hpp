// Checks the types of a launch's arguments and packs them into the block that the kernel receives.
#pragma once

#include <kerjit/dsl/half.hpp>
#include <kerjit/dsl/parameter.hpp>
#include <kerjit/dsl/signature.hpp>
#include <kerjit/runtime/view.hpp>

#include <boost/hana/length.hpp>
#include <boost/hana/unpack.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace kerjit {

class untyped_kernel;

/// The argument for a `local_span<T>`: its elements in each work-group.
struct local_count {
  constexpr explicit local_count(std::integral auto elements) : count{static_cast<std::int64_t>(elements)} {}
  std::int64_t count;
};

namespace detail {

/// Throws errc::kernel_argument.
[[noreturn]] void refuse_integer(const untyped_kernel& k, std::size_t parameter, long double value);

/// One argument's place in the block.
struct argument_slot {
  const untyped_kernel& k;
  std::size_t parameter;
  std::byte* bytes;
  counted*& owner;

  template <class T>
  void set(T value) const {
#if __has_builtin(__builtin_clear_padding)
    if constexpr (std::is_trivially_copyable_v<T>) __builtin_clear_padding(&value);
#endif
    __builtin_memcpy(bytes, static_cast<const void*>(&value), sizeof value);
  }

  template <class T>
  [[nodiscard]] ir::span_argument refer_to(const view<T>& memory) const {
    owner = access::state(memory).erased();
    return {reinterpret_cast<std::uintptr_t>(access::address(memory)),
            static_cast<std::int64_t>(memory.size())};
  }
};

template <class V, class T>
concept view_of = device_range<V> && same_or_adds_const<typename V::element_type, T>;

template <class T, class A>
void pack_value(const argument_slot& slot, const A& argument) {
  if constexpr (std::is_integral_v<T> && std::is_integral_v<A> && !std::is_same_v<T, A>) {
    const auto converted = static_cast<T>(argument);
    if (!std::cmp_equal(+converted, +argument)) refuse_integer(slot.k, slot.parameter, argument);
    slot.set(converted);
  } else if constexpr (any_float<T> && (any_float<A> || std::is_integral_v<A>) && !std::is_same_v<T, A>) {
    slot.set(static_cast<T>(+argument));
  } else if constexpr (std::is_convertible_v<A, T> && !(std::is_integral_v<T> && any_float<A>)) {
    slot.set<T>(argument);
  } else {
    static_assert(sizeof(A) == 0, "kerjit: a var<T> or constant<T> parameter takes a value of type T");
  }
}

template <class T, class A>
void pack_span(const argument_slot& slot, const A& argument) {
  static_assert(view_of<A, T> || strided_memory<A>,
                "kerjit: a span<T> parameter takes a buffer or a view of T, which is not const unless T is");
  static_assert(!strided_memory<A>,
                "kerjit: a strided_view may have gaps; take an mdspan, or pass its elements()");
  if constexpr (view_of<A, T>) slot.set(slot.refer_to(argument));
}

template <class T, class A>
void pack_pointer(const argument_slot& slot, const A& argument) {
  if constexpr (view_of<A, T>) {
    slot.set(slot.refer_to(argument));
  } else if constexpr (std::is_convertible_v<A, T*> && !std::is_array_v<A>) {
    const auto address = reinterpret_cast<std::uintptr_t>(static_cast<T*>(argument));
    slot.set(ir::span_argument{address, address == 0 ? 0 : ir::span_argument::unknown_size});
  } else {
    static_assert(sizeof(A) == 0,
                  "kerjit: a ptr<T> parameter takes a buffer, a view or a device pointer of T");
  }
}

/// The argument for the same memory, whose address is so many elements further on.
ir::span_argument starting_at(ir::span_argument memory, std::int64_t first, std::uint32_t element_bytes);

template <class T, same_or_adds_const<T> U, std::size_t Rank>
void pack_strided(const argument_slot& slot, const strided_view<U, Rank>& argument) {
  ir::span_argument memory = slot.refer_to(argument.elements());
  if (const std::int64_t first = access::address(argument) - access::address(argument.elements()); first != 0)
    memory = starting_at(memory, first, sizeof(T));
  slot.set(ir::mdspan_argument<Rank>{memory, argument.extents(), argument.strides()});
}

template <class T, std::size_t Rank, class A>
void pack_mdspan(const argument_slot& slot, ir::mdspan_argument<Rank>* type, const A& argument) {
  if constexpr (maybe_strided<A>) {
    pack_mdspan<T>(slot, type, argument.strided());
  } else if constexpr (Rank == 1 && view_of<A, T>) {
    pack_strided<T>(slot, strided_view<typename A::element_type, 1>{argument, argument.size()});
  } else if constexpr (std::is_convertible_v<A, strided_view<T, Rank>>) {
    pack_strided<T>(slot, argument);
  } else {
    static_assert(sizeof(A) == 0, "kerjit: an mdspan<T, N> parameter takes a strided_view<T, N>");
  }
}

template <class P, class A>
void pack_argument(const argument_slot& slot, const A& argument) {
  using traits = parameter_traits<P>;
  using element = typename traits::element;
  constexpr bool is_flat =
      traits::kind == ir::parameter_kind::span || traits::kind == ir::parameter_kind::pointer;
  if constexpr (is_flat && is_ndarray<A>) {
    pack_argument<P>(slot, argument.elements());
  } else if constexpr (traits::kind == ir::parameter_kind::span) {
    pack_span<element>(slot, argument);
  } else if constexpr (traits::kind == ir::parameter_kind::pointer) {
    pack_pointer<element>(slot, argument);
  } else if constexpr (traits::kind == ir::parameter_kind::mdspan) {
    pack_mdspan<element>(slot, static_cast<typename traits::argument*>(nullptr), argument);
  } else if constexpr (traits::kind == ir::parameter_kind::local_span) {
    static_assert(std::is_same_v<A, local_count>, "kerjit: a local_span parameter takes a local_count{n}");
    if constexpr (std::is_same_v<A, local_count>) slot.set(ir::local_span_argument{0, argument.count});
  } else {
    pack_value<std::remove_const_t<element>>(slot, argument);
  }
}

template <class Signature>
struct argument_block;

template <class Index, class... Ps>
struct argument_block<signature<Index, Ps...>> {
  static constexpr auto layout = signature<Index, Ps...>::layout;

  alignas(8) std::array<std::byte, layout.size_bytes> bytes{};
  std::array<counted*, sizeof...(Ps)> owners{};  ///< Each parameter's allocation, if it has one.

  template <class... As>
  void pack([[maybe_unused]] const untyped_kernel& k, const As&... arguments) {
    static_assert(sizeof...(As) == sizeof...(Ps),
                  "kerjit: a launch needs one argument for each of the kernel's parameters after its index");
    [[maybe_unused]] std::size_t n = 0;
    if constexpr (sizeof...(As) == sizeof...(Ps)) (pack_argument<Ps>(slot(k, n++), arguments), ...);
  }

  argument_slot slot(const untyped_kernel& k, std::size_t n) {
    return {k, n, bytes.data() + layout.parameters[n].offset, owners[n]};
  }
};

/// A block in which only the `constant` parameters are set.
template <class Signature, class... As>
argument_block<Signature> pack_constants(const untyped_kernel& k, const As&... values) {
  constexpr auto positions = Signature::template positions_of<ir::parameter_kind::constant>();
  constexpr bool complete = sizeof...(As) == hana::length(positions);
  static_assert(complete, "kerjit: a query ends with one value for each of the kernel's constant parameters");
  argument_block<Signature> block;
  if constexpr (complete) {
    hana::unpack(positions, [&]<class... N>(N... /*each*/) {
      (pack_argument<typename Signature::template parameter<N::value>>(block.slot(k, N::value), values), ...);
    });
  }
  return block;
}

}  // namespace detail
}  // namespace kerjit
