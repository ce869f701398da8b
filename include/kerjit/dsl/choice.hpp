// Expressions that evaluate only one of their operands: &&, ||, $cond and where.
#pragma once

#include <kerjit/dsl/operators.hpp>
#include <kerjit/dsl/parts.hpp>

#include <cstdint>
#include <type_traits>
#include <vector>

namespace kerjit {
namespace detail {

/// A host value is being tested, alone or beside traced ones. Outside a kernel, the handle only holds it.
handle host_test(bool holds, site where);

/// Anything that C++ would take in an `if`.
struct condition {
  template <class V>
    requires std::is_base_of_v<leaf, V>
  condition(const V& x, site where = KJ_HERE)
      : value{(locate(where), convert(ir::type::boolean, x.node))}, at{where} {}
  template <scalar V>
  condition(const V& x, site where = KJ_HERE)
      : value{host_test(static_cast<bool>(x), where)}, at{where}, is_hosts{true} {}

  handle value;
  site at;
  bool is_hosts = false;
};

/// The two arms of a conditional expression while they are traced. What an arm traces runs only if it is
/// taken.
class guard {
 public:
  explicit guard(const condition& test);
  /// The innermost one that is open.
  guard();

  /// Each takes an arm's scalars and ends the arm. The second's have the results' types, and become the
  /// results.
  void end_first(list<const handle> values) const;
  void end_second(list<handle> values) const;

 private:
  std::uint32_t index_;
};

/// Like a guard, for arms that have been traced already. The results replace `if_false`.
void choose(handle test, list<const handle> if_true, list<handle> if_false, site where);

/// Opens a `$cond`'s guard. Both say whether to evaluate the arm that is next: a run in search of host state
/// may skip it.
bool begin_conditional(const condition& test);
bool arm_runs();

/// Converting the left operand of && or || to this opens the guard, before C++ evaluates the right one.
template <bool IsAnd>
struct short_circuit {
  template <class V>
    requires std::is_constructible_v<condition, const V&>
  short_circuit(const V& x, site where = KJ_HERE) : arms{condition{x, where}} {
    if constexpr (!IsAnd) {
      const handle yes = literal(true);
      arms.end_first({&yes, 1});
    }
  }

  guard arms;
};

template <class A, class B>
struct either_of {
  static_assert(std::is_convertible_v<B, var<host<A>>>,
                "kerjit: the two arms of where or $cond have no common type");
  using type = host<A>;
};
template <scalar_operand A, scalar_operand B>
struct either_of<A, B> {
  using type = std::conditional_t<std::is_same_v<host<A>, host<B>>, host<A>, common<A, B>>;
};
template <class A, traced B>
  requires(!scalar_operand<B> && !std::is_convertible_v<B, var<host<A>>>)
struct either_of<A, B> {
  static_assert(std::is_convertible_v<A, var<host<B>>>,
                "kerjit: the two arms of where or $cond have no common type");
  using type = host<B>;
};
template <traced B>
struct either_of<std::nullptr_t, B> {
  using type = host<B>;
};

/// The type of `c ? a : b`.
template <class A, class B>
using either = var<typename either_of<A, B>::type>;

/// A static_cast to a reference would take a mirror for the var that derives from it.
template <class V>
const V& implicitly(const std::type_identity_t<V>& x) {
  return x;  // NOLINT(bugprone-return-const-ref-from-parameter): no caller keeps it past its argument.
}

/// What an object's parts hold now. A long array is the address of a copy.
struct snapshot {
  snapshot() = default;
  template <class V>
  explicit snapshot(const V& x) {
    if constexpr (std::is_null_pointer_v<V>) {
      add(literal(ir::type::pointer, 0), ir::type::pointer);
    } else if constexpr (traced<V>) {
      add_parts<true>(x);
    } else {
      *this = snapshot{var<host<V>>(x)};
    }
  }

  void add(handle value, ir::type type);
  /// Adds the parts of `x`. Its long arrays are not copied, so they must stay as they are.
  template <traced V>
  void borrow(const V& x) {
    add_parts<false>(x);
  }
  [[nodiscard]] list<const handle> values() const { return {handles.data(), handles.size()}; }
  [[nodiscard]] list<handle> values() { return {handles.data(), handles.size()}; }

  template <traced V>
  [[nodiscard]] V as() const {
    V result = unset<V>();
    if constexpr (holds_long_array<V>) {
      copy_parts(result, viewed<V>());
    } else {
      give_parts(result);
    }
    return result;
  }

  /// Likewise, with no copy of a long array. The trace owns the object.
  template <traced V>
  [[nodiscard]] const V& viewed() const {
    V& result = object_at<host<V>>(initializer{.from = initializer::kind::unset});
    give_parts(result);
    return result;
  }

  std::vector<handle> handles;
  std::vector<ir::type> types;

 private:
  template <bool Copies, class V>
  void add_parts(const V& x) {
    for_each_part(
        [&]<class T>(const var<T>& part) {
          if constexpr (std::is_array_v<T>) {
            add(part.kj_elements(Copies), ir::type::pointer);
          } else {
            add(part.node, type_of<T>);
          }
        },
        x);
  }

  template <class V>
  void give_parts(V& x) const {
    std::size_t n = 0;
    for_each_part(
        [&]<class T>(var<T>& part) {
          if constexpr (std::is_array_v<T>) {
            part.kj_refer_to(handles[n++]);
          } else {
            assign(part.node, handles[n++]);
          }
        },
        x);
  }
};

/// Points to const unless the arm could be assigned.
template <class V>
const V* arm(const V& value) {
  return __builtin_addressof(value);
}
template <traced V>
  requires(!std::is_const_v<V>)
V* arm(V& object) {
  return __builtin_addressof(object);
}

/// An arm that was skipped is null, and zero stands in for it.
template <class First>
class first_arm {
  using A = std::remove_const_t<First>;

 public:
  explicit first_arm(First* a) {
    const snapshot first = a != nullptr ? snapshot{*a} : snapshot{host_or_traced{}};
    arms_.end_first(first.values());
  }

  /// Where C++ would give a reference to one of the arms, the copy cannot be assigned.
  template <class Second, class B = std::remove_const_t<Second>>
  std::conditional_t<std::is_const_v<First> || std::is_const_v<Second>, either<A, B>, const either<A, B>>
  otherwise(Second* b) && {
    snapshot result = b != nullptr ? snapshot{implicitly<either<A, B>>(*b)} : snapshot{either<A, B>{}};
    arms_.end_second(result.values());
    return result.as<either<A, B>>();
  }

 private:
  using host_or_traced = std::conditional_t<std::is_class_v<A>, var<host<A>>, A>;

  guard arms_;
};

struct selection {
  template <class C, class A, class B>
  either<A, B> operator()(const C& test, const A& a, const B& b, site where = KJ_HERE) const {
    const snapshot if_true{implicitly<either<A, B>>(a)};
    snapshot result{implicitly<either<A, B>>(b)};
    choose(condition{test}.value, if_true.values(), result.values(), where);
    return result.as<either<A, B>>();
  }

  template <class C, class A, class B>
    requires holds_long_array<either<A, B>>
  either<A, B> operator()(const C& test, const A& a, const B& b, site where = KJ_HERE) const {
    auto result = unset<either<A, B>>();
    const guard arms{condition{test, where}};
    copy_parts(result, implicitly<either<A, B>>(a));
    arms.end_first({});
    copy_parts(result, implicitly<either<A, B>>(b));
    arms.end_second({});
    return result;
  }
};

/// Copying an array is a loop, which would read it whether or not its arm is taken.
template <class C, class A, class B>
concept chooses_arrays = (holds_array<A> || holds_array<B>) && std::is_constructible_v<condition, C>;
template <class C, class A, class B>
concept chooses_copies = !chooses_arrays<C, A, B>;

template <class V>
concept host_value = !in_kernel<V> && !has_elements<V>;

}  // namespace detail

var<bool> operator&&(detail::short_circuit<true> a, const detail::condition& b);
var<bool> operator||(detail::short_circuit<false> a, const detail::condition& b);

/// `test ? a : b`, for values of any type, or for each element when `test` has elements. Memory is read only
/// for the arm that is taken, or the kernel is refused; but a helper in either argument always runs. Of three
/// host values it gives a host value.
template <class C, class A, class B>
  requires detail::chooses_copies<C, A, B>
// NOLINTNEXTLINE(performance-unnecessary-value-param): making the copies reads them.
auto where(C test, A a, B b, [[maybe_unused]] detail::site at = KJ_HERE) {
  if constexpr (scalar<C> && detail::host_value<A> && detail::host_value<B>) {
    using result = typename detail::either_of<A, B>::type;
    return static_cast<bool>(test) ? result(a) : result(b);
  } else if constexpr (std::is_constructible_v<detail::condition, C>) {
    return detail::selection{}(test, a, b, at);
  } else {
    return lift(detail::selection{}, test, a, b);
  }
}

template <class C, class A, class B>
  requires detail::chooses_arrays<C, A, B>
auto where(C test, const A& a, const B& b, detail::site at = KJ_HERE) {
  return detail::selection{}(test, a, b, at);
}

}  // namespace kerjit

/// `test ? a : b`. Whatever an arm traces runs only when that arm is taken.
#define KJ_COND(test, a, ...)                                                                         \
  (::kerjit::detail::first_arm{::kerjit::detail::begin_conditional((test)) ? ::kerjit::detail::arm(a) \
                                                                           : nullptr}                 \
       .otherwise(::kerjit::detail::arm_runs() ? ::kerjit::detail::arm(__VA_ARGS__) : nullptr))
#define $cond KJ_COND
