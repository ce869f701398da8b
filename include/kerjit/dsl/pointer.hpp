// ptr<T>: an address in any kind of memory.
#pragma once

#include <kerjit/dsl/operators.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace kerjit {

template <class T>
using ptr = var<T*>;

namespace detail {

/// A subscript, and the line that it is on.
struct index {
  template <scalar_operand V>
  index(const V& x, site where = KJ_HERE) : value{(locate(where), convert(ir::type::i64, handle_of(x)))} {
    static_assert(integer_operand<V>, "kerjit: an index must be an integer; convert it with cast<int>()");
  }

  handle value;
};

template <class T>
element<T>& element_at(const handle& base, const index& i, const handle* bound,
                       std::size_t alignment = alignof(T)) {
  return object_at<T>(memory_initializer(element_address(base, i.value, sizeof(T), bound), alignment));
}

}  // namespace detail

/// Starts null. Dereferencing it assumes the alignment of T.
template <class T>
class var<T*> : public detail::leaf {
 public:
  using kj_host_type = T*;

  var() : leaf{detail::literal(ir::type::pointer, 0)} {}
  var(std::nullptr_t) : var{} {}
  var(const var& other, detail::site where = KJ_HERE) : leaf{detail::copy(other.node, where)} {}
  template <class U>
    requires(std::is_convertible_v<U*, T*> && (std::is_same_v<const U, const T> || std::is_void_v<T>))
  var(const var<U*>& other, detail::site where = KJ_HERE) : leaf{detail::copy(other.node, where)} {}

  explicit var(detail::handle made) : leaf{made} {}
  explicit var(const detail::initializer& from) : leaf{detail::bind(from, ir::type::pointer)} {}

  var& operator=(var x) & {
    detail::assign(node, x.node);
    return *this;
  }

  decltype(auto) operator[](const detail::index& i) const { return detail::element_at<T>(node, i, nullptr); }
  // By value: making the copy records the caller's line.
  friend decltype(auto) operator*(var p) { return p[0]; }
  auto* operator->() const { return __builtin_addressof(**this); }
  var<T**> operator&() & { return var<T**>{detail::address_of(node)}; }

  friend var operator+(const var& p, const detail::index& n) {
    return var{detail::element_address(p.node, n.value, sizeof(T), nullptr)};
  }
  friend var operator+(const detail::index& n, const var& p) { return p + n; }
  friend var operator-(const var& p, const detail::index& n) { return p + -var<std::int64_t>{n.value}; }
  friend var<bool> operator!(const var& p) { return p.bits() == 0; }
  friend var<bool> operator==(const var& p, std::nullptr_t) { return p.bits() == 0; }
  friend var<bool> operator!=(const var& p, std::nullptr_t) { return p.bits() != 0; }
  friend var<bool> operator==(std::nullptr_t, const var& p) { return p.bits() == 0; }
  friend var<bool> operator!=(std::nullptr_t, const var& p) { return p.bits() != 0; }

  /// The address as a number.
  [[nodiscard]] var<std::uint64_t> bits() const {
    return var<std::uint64_t>{detail::emit(ir::opcode::bit_cast, ir::type::u64, {node})};
  }
};

#define KJ_POINTER_COMPARISON(symbol)                           \
  template <class A, class B>                                   \
  var<bool> operator symbol(const ptr<A>& a, const ptr<B>& b) { \
    return a.bits() symbol b.bits();                            \
  }
KJ_POINTER_COMPARISON(==)
KJ_POINTER_COMPARISON(!=)
KJ_POINTER_COMPARISON(<)
KJ_POINTER_COMPARISON(<=)
KJ_POINTER_COMPARISON(>)
KJ_POINTER_COMPARISON(>=)
#undef KJ_POINTER_COMPARISON

template <class A, class B>
  requires std::is_same_v<const A, const B>
var<std::int64_t> operator-(const ptr<A>& a, const ptr<B>& b) {
  return cast<std::int64_t>(a.bits() - b.bits()) / std::int64_t{sizeof(A)};
}

/// reinterpret_cast. Memory has no type: what one pointer stores, any other may load.
template <class To, class From>
auto reinterpret(const ptr<From>& p, detail::site where = KJ_HERE) {
  return ptr<std::conditional_t<std::is_const_v<From>, const To, To>>{detail::copy(p.node, where)};
}

/// Promises that `p` is a multiple of `Bytes`, which lets neighbouring accesses through the result be merged.
template <std::size_t Bytes, class T>
ptr<T> assume_aligned(const ptr<T>& p, detail::site where = KJ_HERE) {
  static_assert(Bytes > 0 && (Bytes & (Bytes - 1)) == 0 && Bytes <= 4096,
                "kerjit: an alignment is a power of two, up to 4096");
  detail::locate(where);
  return ptr<T>{detail::emit(ir::opcode::assume_aligned, ir::type::pointer, {p.node}, Bytes)};
}

/// Promises, like `__restrict__`, that no other parameter reaches the memory of the parameter that `p` is.
void assume_no_alias(const ptr<const void>& p, detail::site where = KJ_HERE);

/// Reads an element of memory, such as `a[i]`, with a hint.
template <class T>
var<T> load(const var<T>& place, cache_hint hint) {
  return detail::object_at<T>(detail::memory_initializer((&place).node, alignof(T), hint));
}

/// Writes an element of memory with a hint.
template <class T>
void store(var<T>& place, const std::type_identity_t<var<T>>& value, cache_hint hint) {
  detail::object_at<T>(detail::memory_initializer((&place).node, alignof(T), hint)) = value;
}

namespace detail {

template <class T>
struct parameter_traits<var<T*>>
    : basic_parameter<var<T*>, ir::parameter_kind::pointer, T, ir::span_argument> {};

}  // namespace detail
}  // namespace kerjit
