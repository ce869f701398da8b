// KJ_STRUCT: makes a host struct usable in kernels, in exactly the host's layout.
#pragma once

#include <kerjit/dsl/array.hpp>
#include <kerjit/dsl/members.hpp>
#include <kerjit/dsl/vec.hpp>

#include <boost/hana/for_each.hpp>
#include <boost/hana/unpack.hpp>

#include <array>
#include <cstddef>
#include <type_traits>

namespace kerjit {
namespace detail {

template <class T>
inline constexpr bool is_supported_member = scalar<T> || std::is_pointer_v<T> || described_struct<T>;
template <class T, std::size_t N>
inline constexpr bool is_supported_member<vec<T, N>> = true;
template <class T, std::size_t N>
inline constexpr bool is_supported_member<T[N]> = is_supported_member<T>;
template <class T, std::size_t N>
inline constexpr bool is_supported_member<std::array<T, N>> = N > 0 && is_supported_member<T>;

/// One that has been refused is taken for a byte, so that no second error follows the first.
template <class T>
using traced_member = var<std::conditional_t<is_supported_member<T>, T, char>>;

template <class T, class Mirror, class... Members, class TakesMore>
constexpr description<Mirror, Members...> describe(TakesMore /*test*/) {
  static_assert(
      (is_supported_member<typename Members::type> && ...),
      "kerjit: a member is not a number, a pointer, a vec, an array or a struct with its own KJ_STRUCT");
  static_assert(std::is_aggregate_v<T> && std::is_trivially_copyable_v<T> && std::is_standard_layout_v<T>,
                "kerjit: KJ_STRUCT takes a plain struct, without constructors or private members");
  static_assert(!std::is_invocable_v<TakesMore, T*>,
                "kerjit: KJ_STRUCT must list every member of the struct");
  static_assert(ascending({Members::offset...}),
                "kerjit: KJ_STRUCT must list the members once each, in the struct's order");
  return {};
}

}  // namespace detail

/// Has T's members, each a var. A local one is held member by member, in registers.
template <described_struct T>
class var<T> : public detail::mirror<T> {
  using kj_mirror = detail::mirror<T>;
  static constexpr auto kj_members = detail::members_of<T>;

 public:
  using kj_host_type = T;
  static constexpr std::size_t kj_longest_array =
      detail::hana::unpack(kj_members, []<class... Members>(Members... /*each*/) {
        return detail::largest({detail::longest_array<typename Members::traced_type>...});
      });

  var() : var(detail::initializer{}) {}
  var(const T& value)
      : var(detail::initializer{.from = detail::initializer::kind::host_bytes, .bytes = &value}) {}
  explicit var(const detail::initializer& from) : var(from, kj_members) {}
  var(const var&) = default;

  /// One value for each member, in the order of KJ_STRUCT.
  template <class... Values>
    requires(sizeof...(Values) > 1)
  var(const Values&... values) : var() {
    static_assert(sizeof...(Values) == detail::hana::length(kj_members),
                  "kerjit: give one value for each member of the struct");
    detail::hana::unpack(kj_members,
                         [&](auto... member) { (static_cast<void>(member(*this) = values), ...); });
  }

  // By value, so that all members are read before any is written.
  var& operator=(var other) & {
    kj_mirror::operator=(other);
    return *this;
  }

  /// Only a struct that lies in memory has an address.
  ptr<T> operator&() & { return ptr<T>{kj_start()}; }
  ptr<const T> operator&() const& { return ptr<const T>{kj_start()}; }

  template <class Visit, class... Structs>
  static void kj_zip(Visit visit, Structs&... structs) {
    detail::hana::for_each(kj_members, [&](auto member) { visit(member(structs)...); });
  }

 private:
  template <class... Members>
  var(const detail::initializer& from, const detail::hana::basic_tuple<Members...>& /*each*/)
      : kj_mirror{typename Members::traced_type(from.at(Members::offset))...} {}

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

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are names, not expressions.
#define KJ_MEMBER_FIELD(type, name) ::kerjit::detail::traced_member<decltype(type::name)> name;
#define KJ_MEMBER_BRACES(type, name) {},
#define KJ_MEMBER(type, name) \
  , ::kerjit::detail::member<#name, &type::name, &kj_mirror::name, offsetof(type, name)>

/// `KJ_STRUCT(particle, position, velocity, mass)`, after the struct, in its namespace or in the global one.
/// List every member, in order. Members may be numbers, pointers, vec, arrays and described structs.
#define KJ_STRUCT(type, ...)                                                                      \
  [[maybe_unused]] inline auto kj_describe_struct(::kj_struct_tag<type>) {                        \
    struct kj_mirror {                                                                            \
      KJ_EACH(KJ_MEMBER_FIELD, type, __VA_ARGS__)                                                 \
    };                                                                                            \
    return ::kerjit::detail::describe<type, kj_mirror KJ_EACH(KJ_MEMBER, type, __VA_ARGS__)>(     \
        []<class S>(S*) -> decltype(void(S{KJ_EACH(KJ_MEMBER_BRACES, type, __VA_ARGS__){}})) {}); \
  }
