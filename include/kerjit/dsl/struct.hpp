// KJ_STRUCT and its kin: they make a host struct usable in kernels, in exactly the host's layout.
#pragma once

#include <kerjit/dsl/complex.hpp>
#include <kerjit/dsl/struct_operators.hpp>
#include <kerjit/dsl/traced_struct.hpp>
#include <kerjit/dsl/vec.hpp>

#include <array>
#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace kerjit::detail {

template <class T>
inline constexpr bool is_supported_member =
    scalar<T> || std::is_pointer_v<T> || is_complex<T> || described_struct<T>;
template <class T, std::size_t N>
inline constexpr bool is_supported_member<vec<T, N>> = true;
template <class T, std::size_t N>
inline constexpr bool is_supported_member<T[N]> = is_supported_member<T>;
template <class T, std::size_t N>
inline constexpr bool is_supported_member<std::array<T, N>> = N > 0 && is_supported_member<T>;

/// One that has been refused is taken for a byte, so that no second error follows the first.
template <class T>
using traced_member = var<std::conditional_t<is_supported_member<T>, T, char>>;

/// A template's argument that is no value, such as a tag, stays as it is.
template <class T>
using traced_argument = std::conditional_t<is_supported_member<T>, var<T>, T>;

// `rebound<F>(tag)` is the tag of an instance of a template, after F has been applied to its type arguments.
// `rebound<F, S>(tag)` exists only if that template is S.
template <template <class> class F, template <class...> class S, class... Ts>
kj_struct_tag<S<F<Ts>...>> rebound(kj_struct_tag<S<Ts...>> tag);
template <template <class> class F, template <class, auto...> class S, class T, auto... Ns>
  requires(sizeof...(Ns) > 0)
kj_struct_tag<S<F<T>, Ns...>> rebound(kj_struct_tag<S<T, Ns...>> tag);
template <template <class> class F, template <auto, class> class S, auto N, class T>
kj_struct_tag<S<N, F<T>>> rebound(kj_struct_tag<S<N, T>> tag);
template <template <class> class F, template <auto, auto, class> class S, auto M, auto N, class T>
kj_struct_tag<S<M, N, F<T>>> rebound(kj_struct_tag<S<M, N, T>> tag);

/// Whether a mirror's member V holds a traced value for each of the scalars in the host's.
template <class V, class Host>
inline constexpr bool stands_for = in_kernel<V> && std::is_same_v<host<V>, Host>;
template <class V, class Host, std::size_t N>
inline constexpr bool stands_for<V[N], Host[N]> = stands_for<V, Host>;
template <class V, class Host, std::size_t N>
inline constexpr bool stands_for<std::array<V, N>, std::array<Host, N>> = stands_for<V, Host>;

struct member_place {
  std::size_t offset;
  std::size_t size_bytes;
};

/// The most bytes in a row that no member covers; -1 if the members are out of order.
constexpr std::ptrdiff_t widest_gap(std::initializer_list<member_place> places) {
  std::size_t end = 0;
  std::size_t widest = 0;
  for (const member_place& place : places) {
    if (place.offset < end) return -1;
    widest = largest({widest, place.offset - end});
    end = place.offset + place.size_bytes;
  }
  return static_cast<std::ptrdiff_t>(widest);
}

/// Checks what a macro was given. `TakesMore` can be called if braces can give T one more member, and
/// `Binds` compiles only if T has just these.
template <class T, class Mirror, class... Members, class TakesMore, class Binds>
auto describe(TakesMore /*test*/, Binds /*test*/) {
  constexpr bool are_supported = (is_supported_member<typename Members::type> && ...);
  static_assert(
      are_supported,
      "kerjit: a member is not a number, a pointer, a vec, an array or a struct with its own KJ_STRUCT");
  static_assert(
      !are_supported || (stands_for<typename Members::traced_type, typename Members::type> && ...),
      "kerjit: each member of a struct template must depend on its type argument; for an int, write "
      "like_t<T, int>");
  constexpr bool copies_bytes =
      std::is_trivially_copyable_v<T> ||
      (std::is_trivially_destructible_v<T> && !(std::is_trivially_copyable_v<typename Members::type> && ...));
  static_assert(!are_supported || (copies_bytes && std::is_standard_layout_v<T>),
                "kerjit: KJ_STRUCT takes a struct of public members, with no virtual function and no copy "
                "constructor, assignment or destructor of its own");

  constexpr std::ptrdiff_t gap =
      widest_gap({{Members::offset, sizeof(typename Members::type)}..., {sizeof(T), 0}});
  static_assert(gap >= 0, "kerjit: KJ_STRUCT must list the members once each, in the struct's order");
  constexpr bool counts_braces = std::is_aggregate_v<T> && std::is_default_constructible_v<T>;
  constexpr bool lacks_some =
      counts_braces ? std::is_invocable_v<TakesMore, T*> : gap >= std::ptrdiff_t{alignof(T)};
  static_assert(!lacks_some, "kerjit: KJ_STRUCT must list every member of the struct");
  if constexpr (!counts_braces && !lacks_some && gap > 0) static_assert(std::is_invocable_v<Binds, T&>);
  return description<Mirror, Members...>{};
}

}  // namespace kerjit::detail

// KJ_EACH(macro, type, a, b) is macro(type, a) macro(type, b), for up to 200 names.
#define KJ_PARENTHESES ()
#define KJ_RESCAN_4(...) __VA_ARGS__
#define KJ_RESCAN_3(...) KJ_RESCAN_4(KJ_RESCAN_4(KJ_RESCAN_4(KJ_RESCAN_4(__VA_ARGS__))))
#define KJ_RESCAN_2(...) KJ_RESCAN_3(KJ_RESCAN_3(KJ_RESCAN_3(KJ_RESCAN_3(__VA_ARGS__))))
#define KJ_RESCAN_1(...) KJ_RESCAN_2(KJ_RESCAN_2(KJ_RESCAN_2(KJ_RESCAN_2(__VA_ARGS__))))
#define KJ_RESCAN(...) KJ_RESCAN_1(KJ_RESCAN_1(KJ_RESCAN_1(__VA_ARGS__)))
#define KJ_EACH_AGAIN() KJ_EACH_STEP
#define KJ_EACH_STEP(macro, type, name, ...) \
  macro(type, name) __VA_OPT__(KJ_EACH_AGAIN KJ_PARENTHESES(macro, type, __VA_ARGS__))
#define KJ_EACH(macro, type, ...) KJ_RESCAN(KJ_EACH_STEP(macro, type, __VA_ARGS__))

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, not expressions.
#define KJ_MEMBER_FIELD(type, name) ::kerjit::detail::traced_member<decltype(type::name)> name;
#define KJ_MEMBER_BRACES(type, name) {},
#define KJ_MEMBER_BINDING(type, name) , kj_bound_##name
#define KJ_MEMBER_ENTRY(type, name) \
  , ::kerjit::detail::member<#name, &type::name, &kj_mirror::name, offsetof(type, name)>
#define KJ_BINDINGS(first, ...) kj_first __VA_OPT__(KJ_EACH(KJ_MEMBER_BINDING, , __VA_ARGS__))
#define KJ_DESCRIPTION(type, ...)                                                                     \
  ::kerjit::detail::describe<type, kj_mirror KJ_EACH(KJ_MEMBER_ENTRY, type, __VA_ARGS__)>(            \
      []<class KjWhole>(                                                                              \
          KjWhole*) -> decltype(void(KjWhole{KJ_EACH(KJ_MEMBER_BRACES, type, __VA_ARGS__){}})) {},    \
      [](auto& kj_whole) {                                                                            \
        [[maybe_unused]] auto& [KJ_BINDINGS(__VA_ARGS__)] = kj_whole; /* kerjit: list every member */ \
      })

/// `KJ_STRUCT(particle, position, velocity, mass)`, after the struct, in its namespace or in the global one.
/// List every member, in order. Members may be numbers, pointers, vec, arrays and described structs. A kernel
/// gets the members, but not the methods, which are compiled for the host.
#define KJ_STRUCT(type, ...)                                               \
  [[maybe_unused]] inline auto kj_describe_struct(::kj_struct_tag<type>) { \
    struct kj_mirror {                                                     \
      KJ_EACH(KJ_MEMBER_FIELD, type, __VA_ARGS__)                          \
    };                                                                     \
    return KJ_DESCRIPTION(type, __VA_ARGS__);                              \
  }

/// `KJ_STRUCT_TEMPLATE(vec3, x, y, z)`: likewise, for every instance of a template. `var<vec3<float>>`
/// derives from `vec3<var<float>>`, and so keeps its constructors, methods and operators.
#define KJ_STRUCT_TEMPLATE(name, ...)                                                                  \
  template <class KjStruct>                                                                            \
  auto kj_host_of(::kj_struct_tag<KjStruct> kj_tag)                                                    \
      -> decltype(::kerjit::detail::rebound<::kerjit::detail::host, name>(kj_tag));                    \
  template <class KjStruct>                                                                            \
    requires ::std::is_same_v<decltype(::kerjit::detail::rebound<::kerjit::detail::host, name>(        \
                                  ::kj_struct_tag<KjStruct>{})),                                       \
                              ::kj_struct_tag<KjStruct>>                                               \
  auto kj_describe_struct(::kj_struct_tag<KjStruct> kj_tag) {                                          \
    using kj_mirror =                                                                                  \
        typename decltype(::kerjit::detail::rebound<::kerjit::detail::traced_argument>(kj_tag))::type; \
    return KJ_DESCRIPTION(KjStruct, __VA_ARGS__);                                                      \
  }

// A declaration is `(type, name)` or `(type, name, first value)`.
#define KJ_APPLY(macro, ...) macro(__VA_ARGS__)
#define KJ_OPEN(...) __VA_ARGS__
#define KJ_HOST_FIELD(type, name, ...) ::std::type_identity_t<type> name __VA_OPT__(= __VA_ARGS__);
#define KJ_MIRROR_FIELD(type, name, ...) \
  ::kerjit::detail::traced_member<decltype(KjHost::name)> name __VA_OPT__(= __VA_ARGS__);
#define KJ_FIELD_NAME(type, name, ...) , name
#define KJ_ON_DECLARATION(macro, declaration) macro declaration
#define KJ_EACH_DECLARATION(macro, ...) KJ_EACH(KJ_ON_DECLARATION, macro, __VA_ARGS__)

/// Inside a struct that is no template: declares its members, and compiles the rest of its arguments twice,
/// for the host and for kernels.
///
///     struct interval {
///       KJ_DEFINE_STRUCT(interval, ((float, low), (float, high, 1)),
///                        auto width() const { return high - low; })
///     };
#define KJ_DEFINE_STRUCT(self, declarations, ...)                                                   \
  KJ_EACH_DECLARATION(KJ_HOST_FIELD, KJ_OPEN declarations)                                          \
  template <class KjHost>                                                                           \
  struct kj_in_kernel {                                                                             \
    struct self {                                                                                   \
      KJ_EACH_DECLARATION(KJ_MIRROR_FIELD, KJ_OPEN declarations)                                    \
      friend ::kj_struct_tag<KjHost> kj_host_of(::kj_struct_tag<self>) { return {}; }               \
      __VA_ARGS__                                                                                   \
    };                                                                                              \
  };                                                                                                \
  friend auto kj_describe_struct(::kj_struct_tag<self>) {                                           \
    using kj_mirror = kj_in_kernel<self>::self;                                                     \
    return KJ_APPLY(KJ_DESCRIPTION, self KJ_EACH_DECLARATION(KJ_FIELD_NAME, KJ_OPEN declarations)); \
  }                                                                                                 \
  __VA_ARGS__
// NOLINTEND(bugprone-macro-parentheses)
