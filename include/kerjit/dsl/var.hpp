// var<T>: a T inside a kernel.
//
// A var is a typed node of the kernel's expression graph. Building one emits nothing; it takes its place in
// the program when a statement needs it, with the value that it had when it was built.
#pragma once

#include <kerjit/dsl/scalar.hpp>
#include <kerjit/dsl/signature.hpp>
#include <kerjit/dsl/struct_tag.hpp>
#include <kerjit/error.hpp>

#include <cstddef>
#include <limits>
#include <new>
#include <type_traits>

namespace kerjit {

/// Copies, assigns and converts like a T. It starts as zero, and belongs to the block that declares it.
template <class T>
class var {
  static_assert(
      detail::never<T>,
      "kerjit: a kernel holds only numbers, pointers, arrays, vec and structs described by KJ_STRUCT");
};

namespace detail {

enum unknown_on_the_host : std::uint8_t {};

/// What scalars and pointers share.
struct leaf {
  // A template converts only to exactly its type, so this lets nothing compile that would not without it, nor
  // does it disturb && and ||. But compilers show its line when a host bool or number is wanted.
  template <class = void>
  // clang-format off
  operator unknown_on_the_host() const; // kerjit: write $if, $while, $for, $cond, cast<T>(x); a var to hold it, or std::complex<var<T>>; a span or private_array to index
  // clang-format on

  handle node;
};

}  // namespace detail

/// A var, or a class derived from one.
template <class V>
concept traced = requires { typename V::kj_host_type; };

/// A traced number.
template <class V>
concept traced_scalar = requires { typename V::scalar_type; };

/// A number, traced or not.
template <class V>
concept scalar_operand = scalar<V> || traced_scalar<V>;

namespace detail {

template <class V>
struct host_of {
  using type = V;
};
template <traced V>
struct host_of<V> {
  using type = typename V::kj_host_type;
};

template <class V>
  requires(std::is_class_v<V> && !traced<V> && requires { kj_host_of(kj_struct_tag<V>{}); })
struct host_of<V> : decltype(kj_host_of(kj_struct_tag<V>{})){};

/// T for var<T>, for a mirror of T with its methods, and for T.
template <class V>
using host = typename host_of<V>::type;

/// A var, or a mirror such as `vec3<var<float>>`.
template <class V>
concept in_kernel = !std::is_same_v<host<V>, V>;

template <class V>
concept integer_operand = scalar_operand<V> && std::is_integral_v<number<host<V>>>;

inline const handle& handle_of(const leaf& x) { return x.node; }
template <scalar T>
handle handle_of(T x) {
  return literal(x);
}

/// `const var<T>` for a const T.
template <class T>
using element =
    std::conditional_t<std::is_const_v<T>, const var<std::remove_const_t<T>>, var<std::remove_const_t<T>>>;

/// The object at a place in memory. The trace owns it, so `auto&` aliases it and `auto` copies it.
template <class T>
element<T>& object_at(const initializer& place) {
  using object = var<std::remove_const_t<T>>;
  return *::new (trace_storage(sizeof(object), alignof(object))) object(place);
}

/// Calls `visit` on the matching scalars and pointers of several objects of one type.
template <class Visit, class V, class... Others>
void for_each_leaf(Visit&& visit, V& first, Others&... others) {
  if constexpr (std::is_base_of_v<leaf, V>) {
    visit(first, others...);
  } else {
    V::kj_zip([&](auto&... parts) { for_each_leaf(visit, parts...); }, first, others...);
  }
}

template <class T>
constexpr void refuse_assignment() {
  static_assert(
      never<T>,
      "kerjit: cannot assign to a temporary or to a const value, such as an element of span<const T>");
}

}  // namespace detail

template <class V>
var(V) -> var<detail::host<V>>;

template <scalar T>
class var<T> : public detail::leaf {
 public:
  using scalar_type = T;
  using kj_host_type = T;

  var() : leaf{detail::literal(detail::type_of<T>, 0)} {}
  var(const var& other, detail::site where = KJ_HERE) : leaf{detail::copy(other.node, where)} {}
  template <scalar_operand V>
  var(const V& x, detail::site where = KJ_HERE)
      : leaf{(detail::locate(where), detail::convert(detail::type_of<T>, detail::handle_of(x)))} {}

  explicit var(detail::handle made) : leaf{made} {}
  explicit var(const detail::initializer& from) : leaf{detail::bind(from, detail::type_of<T>)} {}

  // By value, so that the right side is read before the left side is evaluated, as C++ requires.
  var& operator=(var x) & {
    detail::assign(node, x.node);
    return *this;
  }
  template <class V = T>
  void operator=(std::type_identity_t<var<V>> /*x*/) const& {
    detail::refuse_assignment<V>();
  }

#ifdef __clang__
  // Clang does not show `leaf`'s hint for a host array's subscript, so there the conversion has to exist.
  template <class To>
    requires(std::is_same_v<To, std::ptrdiff_t> || std::is_same_v<To, std::size_t>)
  KJ_MISTAKE("a traced value is not known on the host; index a span, a private_array or a constant_table")
  operator To() const;
#else
  // Nor does g++ for a cast. A template here would stop it from showing the hint at all.
  // clang-format off
  [[gnu::unavailable("kerjit: write cast<T>(x), or $if")]] explicit operator int() const requires(!std::is_same_v<T, bool>);
  [[gnu::unavailable("kerjit: write cast<T>(x), or $if")]] explicit operator float() const requires(!std::is_same_v<T, bool>);
  [[gnu::unavailable("kerjit: write cast<T>(x), or $if")]] explicit operator double() const requires(!std::is_same_v<T, bool>);
  // clang-format on
#endif

  var<T*> operator&() & { return var<T*>{detail::address_of(node)}; }
  var<const T*> operator&() const& { return var<const T*>{detail::address_of(node)}; }
};

/// A parameter whose value is compiled in: each distinct value makes a variant of the kernel. Expressions
/// over constants can size arrays and work-groups and count unrolled iterations.
template <class T>
class constant : public var<T> {
 public:
  using var<T>::var;
};

namespace detail {

template <class P, ir::parameter_kind Kind, class Element, class Argument>
struct basic_parameter {
  static constexpr ir::parameter_kind kind = Kind;
  using element = Element;
  using argument = Argument;
  static P declare(std::size_t n) { return P(parameter_initializer(n)); }
};

template <class T>
struct parameter_traits<var<T>> : basic_parameter<var<T>, ir::parameter_kind::value, T, T> {};
template <class T>
struct parameter_traits<constant<T>> : basic_parameter<constant<T>, ir::parameter_kind::constant, T, T> {};

}  // namespace detail
}  // namespace kerjit

/// Those of the host type, as host values.
template <kerjit::traced V>
  requires std::is_same_v<V, std::remove_cv_t<V>> && (!std::is_array_v<typename V::kj_host_type>)
// NOLINTNEXTLINE(cert-dcl58-cpp): the standard provides for it.
struct std::numeric_limits<V> : std::numeric_limits<typename V::kj_host_type> {};
