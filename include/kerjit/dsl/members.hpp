// What KJ_STRUCT records of a struct's members, which also makes it a Boost.Hana Struct.
#pragma once

#include <kerjit/dsl/parts.hpp>
#include <kerjit/dsl/struct_tag.hpp>
#include <kerjit/dsl/var.hpp>

#include <boost/hana/accessors.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/for_each.hpp>
#include <boost/hana/pair.hpp>
#include <boost/hana/string.hpp>
#include <boost/hana/transform.hpp>
#include <boost/hana/unpack.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace kerjit::detail {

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

/// Whether T's mirror is the user's own code over traced values, and so has T's methods.
template <class T>
concept keeps_methods = in_kernel<mirror<T>>;

template <class Array>
using element_of_array = std::remove_reference_t<decltype(std::declval<Array&>()[0])>;

template <class T, class Visit, class... Mirrors>
void for_each_member(const Visit& visit, std::size_t offset, Mirrors&... mirrors);

/// Calls `visit(offset, values...)` on the matching traced values in what stands for a `Host` in several
/// mirrors. In a template's mirror, that may be an array of var or another mirror.
template <class Host, class Visit, class V, class... Others>
void for_each_traced(const Visit& visit, std::size_t offset, V& first, Others&... others) {
  if constexpr (traced<V>) {
    visit(offset, first, others...);
  } else if constexpr (described_struct<Host>) {
    for_each_member<Host>(visit, offset, first, others...);
  } else {
    using each = element_of_array<Host>;
    for (std::size_t n = 0; n < sizeof(Host) / sizeof(each); ++n)
      for_each_traced<each>(visit, offset + (n * sizeof(each)), first[n], others[n]...);
  }
}

template <class T, class Visit, class... Mirrors>
void for_each_member(const Visit& visit, std::size_t offset, Mirrors&... mirrors) {
  hana::for_each(members_of<T>, [&]<class Member>(Member member) {
    for_each_traced<typename Member::type>(visit, offset + Member::offset, member(mirrors)...);
  });
}

/// The `longest_array` among the same values.
template <class Host, class V>
constexpr std::size_t longest_array_in() {
  if constexpr (traced<V>) {
    return longest_array<V>;
  } else if constexpr (described_struct<Host>) {
    return hana::unpack(members_of<Host>, []<class... Members>(Members... /*each*/) {
      return largest({longest_array_in<typename Members::type, typename Members::traced_type>()...});
    });
  } else if constexpr (requires { typename element_of_array<V>; }) {
    return longest_array_in<element_of_array<Host>, element_of_array<V>>();
  } else {
    return 0;
  }
}

}  // namespace kerjit::detail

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
