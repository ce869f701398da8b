// What KJ_STRUCT records of a struct's members, which also makes it a Boost.Hana Struct.
#pragma once

#include <kerjit/dsl/var.hpp>

#include <boost/hana/accessors.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/pair.hpp>
#include <boost/hana/string.hpp>
#include <boost/hana/transform.hpp>

#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>

/// In the global namespace, so that argument-dependent look-up finds a KJ_STRUCT there as well as in the
/// struct's own namespace.
template <class T>
struct kj_struct_tag {};

namespace kerjit {

/// A struct that KJ_STRUCT has described.
template <class T>
concept described_struct = std::is_class_v<T> && requires { kj_describe_struct(kj_struct_tag<T>{}); };

namespace detail {

template <std::size_t Size>
struct member_name {
  constexpr member_name(const char (&literal)[Size]) {
    for (std::size_t n = 0; n < Size; ++n) letters[n] = literal[n];
  }
  char letters[Size]{};
};

template <class T, class Owner>
std::type_identity<T> pointed_to(T Owner::* member);

/// One member, in a struct and in its mirror. Called with either, it gives that one's member.
template <member_name Name, auto InHost, auto InMirror, std::size_t Offset>
struct member {
  using type = typename decltype(pointed_to(InHost))::type;
  using traced_type = typename decltype(pointed_to(InMirror))::type;
  static constexpr std::size_t offset = Offset;

  static constexpr auto name() {
    return []<std::size_t... N>(std::index_sequence<N...>) {
      return hana::string_c<Name.letters[N]...>;
    }(std::make_index_sequence<sizeof Name.letters - 1>{});
  }

  template <class S>
  constexpr decltype(auto) operator()(S&& whole) const {
    if constexpr (requires { whole.*InHost; }) {
      return std::forward<S>(whole).*InHost;
    } else {
      return std::forward<S>(whole).*InMirror;
    }
  }
};

template <class Mirror, class... Members>
struct description {
  using mirror = Mirror;
  using members = hana::basic_tuple<Members...>;
};

template <class T>
using description_of = decltype(kj_describe_struct(kj_struct_tag<T>{}));

/// A struct with a traced value for each member of T, under the member's name.
template <class T>
using mirror = typename description_of<T>::mirror;

template <class T>
inline constexpr typename description_of<T>::members members_of{};

constexpr bool ascending(std::initializer_list<std::size_t> offsets) {
  std::size_t least = 0;
  for (const std::size_t offset : offsets) {
    if (offset < least) return false;
    least = offset + 1;
  }
  return true;
}

}  // namespace detail
}  // namespace kerjit

/// Both a described struct and its var are Hana Structs, unless the user has made it one already.
template <class S>
  requires(kerjit::described_struct<kerjit::detail::host<S>> &&
           !requires { typename S::hana_accessors_impl; })
struct boost::hana::accessors_impl<S> {
  static constexpr auto apply() {
    return hana::transform(kerjit::detail::members_of<kerjit::detail::host<S>>,
                           [](auto member) { return hana::make_pair(member.name(), member); });
  }
};
