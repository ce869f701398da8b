// A described struct inside a kernel.
#pragma once

#include <kerjit/dsl/array.hpp>
#include <kerjit/dsl/members.hpp>

#include <boost/hana/length.hpp>
#include <boost/hana/unpack.hpp>

#include <cstddef>
#include <new>
#include <type_traits>

namespace kerjit {
namespace detail {

/// Makes each member of a mirror anew, whatever a constructor of the user's has put there.
template <class T>
void bind_members(mirror<T>& whole, const initializer& from) {
  for_each_traced<T>(
      [&]<class V>(std::size_t offset, V& part) { ::new (__builtin_addressof(part)) V(from.at(offset)); }, 0,
      whole);
}

/// Some mirror of T, even if T has no default constructor.
template <class T>
mirror<T> any_mirror() {
  if constexpr (std::is_default_constructible_v<mirror<T>>) {
    return mirror<T>();
  } else {
    union room {
      room() {}  // NOLINT(modernize-use-equals-default): that one would be deleted.
      mirror<T> whole;
    } unmade;
    bind_members<T>(unmade.whole, {});
    return unmade.whole;
  }
}

/// What a T starts as: its default constructor's work, and zero where that does nothing.
template <class T>
initializer first_value() {
  if constexpr (std::is_default_constructible_v<T> && !std::is_trivially_default_constructible_v<T>) {
    static const T made{};
    static constexpr char zeros[sizeof(T)]{};
    if (__builtin_memcmp(&made, zeros, sizeof(T)) != 0)
      return {.from = initializer::kind::host_bytes, .bytes = &made};
  }
  return {};
}

template <class S, class... Values>
S constructed(const Values&... values) {
  if constexpr (std::is_aggregate_v<S> || !std::is_constructible_v<S, const Values&...>) {
    return S{values...};
  } else {
    return S(values...);
  }
}

/// A mirror's constructor may take numbers as it likes, but takes no struct of the host's.
template <class V>
using constructor_argument =
    std::conditional_t<!in_kernel<V> && (is_complex<V> || described_struct<V>), var<V>, const V&>;

}  // namespace detail

/// Has T's members, each traced, and the methods of an instance of a template. A local one is held member by
/// member, in registers.
template <described_struct T>
class var<T> : public detail::mirror<T> {
  using kj_mirror = detail::mirror<T>;
  static constexpr auto kj_members = detail::members_of<T>;

 public:
  using kj_host_type = T;
  static constexpr bool kj_has_methods = detail::keeps_methods<T>;
  static constexpr std::size_t kj_longest_array = detail::longest_array_in<T, kj_mirror>();

  var() : var(kj_default(), kj_members) {}
  var(const T& value)
      : var(detail::initializer{.from = detail::initializer::kind::host_bytes, .bytes = &value}) {}
  explicit var(const detail::initializer& from) : var(from, kj_members) {}
  var(const var&) = default;

  /// The arguments of one of T's constructors, or a value for each member.
  template <class... Values>
    requires(sizeof...(Values) > 1 && kj_has_methods)
  var(const Values&... values)
      : kj_mirror(detail::constructed<kj_mirror>(detail::constructor_argument<Values>(values)...)) {}

  template <class V>
    requires(kj_has_methods && !std::is_base_of_v<var, V> && !std::is_base_of_v<T, V> &&
             std::is_constructible_v<kj_mirror, const V&>)
  explicit(!std::is_convertible_v<const V&, kj_mirror> && !std::is_convertible_v<const V&, T>)
      var(const V& only)
      : kj_mirror(only) {}

  template <class... Values>
    requires(sizeof...(Values) > 1 && !kj_has_methods)
  var(const Values&... values) : var(detail::initializer{}) {
    if constexpr (std::is_aggregate_v<T>) {
      static_assert(sizeof...(Values) == detail::hana::length(kj_members),
                    "kerjit: give one value for each member of the struct");
      detail::hana::unpack(kj_members,
                           [&](auto... member) { (static_cast<void>(member(*this) = values), ...); });
    } else {
      constexpr bool are_hosts = (!detail::in_kernel<Values> && ...);
      static_assert(
          are_hosts,
          "kerjit: this constructor is compiled for the host; to trace it, use KJ_STRUCT_TEMPLATE or "
          "KJ_DEFINE_STRUCT");
      if constexpr (are_hosts) *this = detail::constructed<T>(values...);
    }
  }

  // By value, so that all members are read before any is written.
  var& operator=(var other) & {
    static_cast<kj_mirror&>(*this) = static_cast<const kj_mirror&>(other);
    return *this;
  }

  /// Only a struct that lies in memory has an address.
  ptr<T> operator&() & { return ptr<T>{kj_start()}; }
  ptr<const T> operator&() const& { return ptr<const T>{kj_start()}; }

  template <class Visit, class... Structs>
  static void kj_zip(Visit visit, Structs&... structs) {
    detail::for_each_member<T>([&](std::size_t /*offset*/, auto&... parts) { visit(parts...); }, 0,
                               structs...);
  }

 private:
  struct kj_own_default {};

  static auto kj_default() {
    if constexpr (kj_has_methods) {
      return kj_own_default{};
    } else {
      return detail::first_value<T>();
    }
  }

  template <class... Members>
  var(kj_own_default /*tag*/, const detail::hana::basic_tuple<Members...>& /*each*/)
      : kj_mirror(detail::any_mirror<T>()) {}

  template <class... Members>
    requires(!kj_has_methods)
  var(const detail::initializer& from, const detail::hana::basic_tuple<Members...>& /*each*/)
      : kj_mirror{typename Members::traced_type(from.at(Members::offset))...} {}

  template <class... Members>
    requires kj_has_methods
  var(const detail::initializer& from, const detail::hana::basic_tuple<Members...>& each)
      : var(kj_own_default{}, each) {
    detail::bind_members<T>(*this, from);
  }

  [[nodiscard]] detail::handle kj_start() const {
    detail::handle start{};
    detail::for_each_leaf(
        [&](const detail::leaf& part) {
          if (start.trace == 0) start = detail::address_of(part.node, true);
        },
        *this);
    return start;
  }
};

}  // namespace kerjit
