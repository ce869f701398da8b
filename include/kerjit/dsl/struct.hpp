// KJ_STRUCT: makes a host struct usable in kernels, in exactly the host's layout.
#pragma once

#include <kerjit/dsl/array.hpp>
#include <kerjit/dsl/vec.hpp>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/length.hpp>
#include <boost/hana/unpack.hpp>

#include <cstddef>
#include <initializer_list>
#include <type_traits>

/// In the global namespace, so that argument-dependent look-up finds a KJ_STRUCT there as well as in the
/// struct's own namespace.
template <class T>
struct kj_struct_tag {};

namespace kerjit {

/// A struct that KJ_STRUCT has described.
template <class T>
concept described_struct = std::is_class_v<T> && requires { kj_describe_struct(kj_struct_tag<T>{}); };

namespace detail {

/// A struct with a var for each member of T, under the member's name.
template <class T>
using members_of = typename decltype(kj_describe_struct(kj_struct_tag<T>{}))::type;

struct no_members {};

template <class T>
inline constexpr bool is_vec = false;
template <class T, std::size_t N>
inline constexpr bool is_vec<vec<T, N>> = true;

template <class T, class Element = std::remove_all_extents_t<T>>
concept supported_member =
    scalar<Element> || std::is_pointer_v<Element> || is_vec<Element> || described_struct<Element>;

/// One that has been refused is taken for a byte, so that no second error follows the first.
template <class T>
using member = var<std::conditional_t<supported_member<T>, T, char>>;

constexpr bool ascending(std::initializer_list<std::size_t> offsets) {
  std::size_t least = 0;
  for (const std::size_t offset : offsets) {
    if (offset < least) return false;
    least = offset + 1;
  }
  return true;
}

}  // namespace detail

/// Has T's members, each a var. A local one is held member by member, in registers.
template <described_struct T>
class var<T> : public detail::members_of<T> {
  using kj_members = detail::members_of<T>;

 public:
  using kj_host_type = T;
  static constexpr std::size_t kj_longest_array = boost::hana::unpack(
      kj_members::kj_pointers(), []<class... Members>(int /*start*/, Members kj_members::*... /*each*/) {
        return detail::largest({detail::longest_array<Members>...});
      });

  var() : var(detail::initializer{}) {}
  var(const T& value)
      : var(detail::initializer{.from = detail::initializer::kind::host_bytes, .bytes = &value}) {}
  explicit var(const detail::initializer& from) : kj_members{from} {}
  var(const var&) = default;

  /// One value for each member, in the order of KJ_STRUCT.
  template <class... Values>
    requires(sizeof...(Values) > 1)
  var(const Values&... values) : var() {
    static_assert(sizeof...(Values) == decltype(boost::hana::length(kj_members::kj_pointers()))::value - 1,
                  "kerjit: give one value for each member of the struct");
    boost::hana::unpack(kj_members::kj_pointers(), [&](auto /*start*/, auto... member) {
      (static_cast<void>(this->*member = values), ...);
    });
  }

  // By value, so that all members are read before any is written.
  var& operator=(var other) & {
    kj_members::operator=(other);
    return *this;
  }

  /// Only a struct that lies in memory has an address.
  ptr<T> operator&() & { return ptr<T>{kj_start()}; }
  ptr<const T> operator&() const& { return ptr<const T>{kj_start()}; }

  template <class Visit, class... Structs>
  static void kj_zip(Visit visit, Structs&... structs) {
    const auto visit_member = [&](auto member) { visit(structs.*member...); };
    boost::hana::unpack(kj_members::kj_pointers(),
                        [&](auto /*start*/, auto... member) { (visit_member(member), ...); });
  }

 private:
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
#define KJ_MEMBER_FIELD(type, name) ::kerjit::detail::member<decltype(type::name)> name;
#define KJ_MEMBER_IS_SUPPORTED(type, name) ::kerjit::detail::supported_member<decltype(type::name)>&&
#define KJ_MEMBER_POINTER(type, name) , &kj_fields::name
#define KJ_MEMBER_VALUE(type, name) , name(kj_from.at(offsetof(type, name)))
#define KJ_MEMBER_BRACES(type, name) {},
#define KJ_MEMBER_OFFSET(type, name) offsetof(type, name),

/// `KJ_STRUCT(particle, position, velocity, mass)`, after the struct, in its namespace or in the global one.
/// List every member, in order. Members may be numbers, pointers, vec, arrays and described structs.
#define KJ_STRUCT(type, ...)                                                                             \
  [[maybe_unused]] inline auto kj_describe_struct(::kj_struct_tag<type>) {                               \
    constexpr bool kj_supported = KJ_EACH(KJ_MEMBER_IS_SUPPORTED, type, __VA_ARGS__) true;               \
    static_assert(kj_supported,                                                                          \
                  "kerjit: a member of " #type                                                           \
                  " is not a number, a pointer, a vec, a T[N] or a struct with its own KJ_STRUCT");      \
    static_assert(::std::is_aggregate_v<type> && ::std::is_trivially_copyable_v<type> &&                 \
                      ::std::is_standard_layout_v<type>,                                                 \
                  "kerjit: KJ_STRUCT takes a plain struct, without constructors or private members");    \
    static_assert(                                                                                       \
        ![]<class S>(S*) {                                                                               \
          return requires { S{KJ_EACH(KJ_MEMBER_BRACES, type, __VA_ARGS__){}}; };                        \
        }(static_cast<type*>(nullptr)),                                                                  \
        "kerjit: KJ_STRUCT must list every member of the struct");                                       \
    static_assert(::kerjit::detail::ascending({KJ_EACH(KJ_MEMBER_OFFSET, type, __VA_ARGS__)}),           \
                  "kerjit: KJ_STRUCT must list the members once each, in the struct's order");           \
    struct kj_fields : ::kerjit::detail::no_members {                                                    \
      explicit kj_fields(const ::kerjit::detail::initializer& kj_from) : ::kerjit::detail::no_members {} \
      KJ_EACH(KJ_MEMBER_VALUE, type, __VA_ARGS__) {}                                                     \
      KJ_EACH(KJ_MEMBER_FIELD, type, __VA_ARGS__)                                                        \
      static constexpr auto kj_pointers() {                                                              \
        return ::boost::hana::make_basic_tuple(0 KJ_EACH(KJ_MEMBER_POINTER, type, __VA_ARGS__));         \
      }                                                                                                  \
    };                                                                                                   \
    return ::std::type_identity<kj_fields>{};                                                            \
  }
