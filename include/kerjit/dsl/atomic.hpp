// Atomic operations and fences, on global and work-group memory.
#pragma once

#include <kerjit/dsl/pointer.hpp>

#include <cstdint>
#include <type_traits>

namespace kerjit {
namespace detail {

/// Any KJ_SPECIAL atomic, on any 32- or 64-bit number. Gives the old value.
handle atomic(ir::opcode op, ir::type type, handle address, std::initializer_list<handle> operands,
              memory_order order, memory_scope scope);

}  // namespace detail

/// Orders this item's accesses as seen from the items within `scope`.
void atomic_fence(memory_order order = memory_order::seq_cst, memory_scope scope = memory_scope::device,
                  detail::site where = KJ_HERE);

/// `atomic_ref{a[i]}.fetch_add(1)`. Each `fetch_` function and `exchange` gives the old value. Integers wrap.
template <class T, memory_order Order = memory_order::relaxed, memory_scope Scope = memory_scope::device>
class atomic_ref {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                "kerjit: atomic_ref takes a 32- or 64-bit integer, a float or a double");

 public:
  explicit atomic_ref(var<T>& element) : address_{detail::address_of(element.node, true)} {}
  atomic_ref(const atomic_ref&) = default;
  atomic_ref& operator=(const atomic_ref&) = delete;

  [[nodiscard]] var<T> load(memory_order order = Order, memory_scope scope = Scope) const {
    return apply(ir::opcode::atomic_load, {}, order, scope);
  }
  void store(const var<T>& x, memory_order order = Order, memory_scope scope = Scope) const {
    detail::atomic(ir::opcode::atomic_store, detail::type_of<T>, address_.node, {x.node}, order, scope);
  }

  /// Compares bits. Afterwards `expected` holds what was found.
  var<bool> compare_exchange_strong(var<T>& expected, const var<T>& desired, memory_order order = Order,
                                    memory_scope scope = Scope) const {
    const var<T> wanted = expected;
    expected = apply(ir::opcode::atomic_cas, {wanted.node, desired.node}, order, scope);
    return bits_of(expected) == bits_of(wanted);
  }
  var<bool> compare_exchange_weak(var<T>& expected, const var<T>& desired, memory_order order = Order,
                                  memory_scope scope = Scope) const {
    return compare_exchange_strong(expected, desired, order, scope);
  }

#define KJ_ATOMIC_UPDATE(name, op, constraint)                                                 \
  var<T> name(const var<T>& x, memory_order order = Order, memory_scope scope = Scope) const { \
    static_assert(constraint, "kerjit: atomic and, or and xor take integers");                 \
    return apply(ir::opcode::op, {x.node}, order, scope);                                      \
  }
  KJ_ATOMIC_UPDATE(exchange, atomic_exchange, true)
  KJ_ATOMIC_UPDATE(fetch_add, atomic_add, true)
  KJ_ATOMIC_UPDATE(fetch_min, atomic_min, true)
  KJ_ATOMIC_UPDATE(fetch_max, atomic_max, true)
  KJ_ATOMIC_UPDATE(fetch_and, atomic_and, std::is_integral_v<T>)
  KJ_ATOMIC_UPDATE(fetch_or, atomic_or, std::is_integral_v<T>)
  KJ_ATOMIC_UPDATE(fetch_xor, atomic_xor, std::is_integral_v<T>)
#undef KJ_ATOMIC_UPDATE

  var<T> fetch_sub(const var<T>& x, memory_order order = Order, memory_scope scope = Scope) const {
    return fetch_add(-cast<wrapping>(x), order, scope);
  }

  // By value: the operand may be an element that the update changes.
  var<T> operator+=(var<T> x) const { return cast<wrapping>(fetch_add(x)) + x; }
  var<T> operator-=(var<T> x) const { return cast<wrapping>(fetch_sub(x)) - x; }
  var<T> operator&=(var<T> x) const { return fetch_and(x) & x; }
  var<T> operator|=(var<T> x) const { return fetch_or(x) | x; }
  var<T> operator^=(var<T> x) const { return fetch_xor(x) ^ x; }
  var<T> operator++() const { return *this += 1; }
  var<T> operator--() const { return *this -= 1; }
  var<T> operator++(int) const { return fetch_add(1); }
  var<T> operator--(int) const { return fetch_sub(1); }

 private:
  using bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  using wrapping = std::conditional_t<std::is_integral_v<T>, bits, T>;

  static var<bits> bits_of(const var<T>& x) {
    return var<bits>{detail::emit(ir::opcode::bit_cast, detail::type_of<bits>, {x.node})};
  }

  [[nodiscard]] var<T> apply(ir::opcode op, std::initializer_list<detail::handle> values, memory_order order,
                             memory_scope scope) const {
    return var<T>{detail::atomic(op, detail::type_of<T>, address_.node, values, order, scope)};
  }

  ptr<T> address_;
};

template <class T>
atomic_ref(var<T>&) -> atomic_ref<T>;

}  // namespace kerjit
