// Array expressions: what the language's operators and functions give when an operand is an array.
#pragma once

#include <kerjit/algorithms/rearranged.hpp>
#include <kerjit/dsl/accumulator.hpp>
#include <kerjit/dsl/struct_operators.hpp>

#include <boost/hana/basic_tuple.hpp>

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace kerjit {

template <array_expression V>
inline constexpr bool has_elements<V> = true;

namespace detail {

/// Whether its type settles what it traces. Any other function may read a capture or a global that changes.
template <class Function>
inline constexpr bool is_library_function = builtin_operator<Function> && std::is_empty_v<Function>;
template <>
inline constexpr bool is_library_function<selection> = true;

/// Owns its function, its numbers and its views, so it stays valid for as long as it is kept.
template <class Function, class... Terms>
struct node {
  using kj_array = void;
  static constexpr std::size_t rank = largest({Terms::rank...});
  static constexpr std::size_t operand_count = (0 + ... + Terms::operand_count);
  static constexpr bool has_user_code = (!is_library_function<Function> || ... || Terms::has_user_code);
  static constexpr bool is_leaf = false;

  // As an aggregate, it would claim to have Hana's default constructor, which std::tuple would then try.
  template <class... Vs>
  explicit node(Function applied, const Vs&... terms) : children(terms...), function(std::move(applied)) {}

  void describe(operand* next) const { describe(next, std::index_sequence_for<Terms...>{}); }
  auto evaluate(const snapshot* elements) const {
    return evaluate(elements, std::index_sequence_for<Terms...>{});
  }

  /// See `strided_view::slice`.
  template <class... Selectors>
  [[nodiscard]] auto slice(const Selectors&... chosen) const {
    return sliced(*this, chosen...);
  }

  hana::basic_tuple<Terms...> children;
  [[no_unique_address]] Function function;

 private:
  /// Each child's operands follow those of the children before it.
  template <std::size_t Child, std::size_t... N>
  static constexpr std::size_t operands_before = (0 + ... + (N < Child ? Terms::operand_count : 0));

  template <std::size_t... N>
  void describe([[maybe_unused]] operand* next, std::index_sequence<N...> /*each*/) const {
    (hana::at_c<N>(children).describe(next + operands_before<N, N...>), ...);
  }
  template <std::size_t... N>
  auto evaluate([[maybe_unused]] const snapshot* elements, std::index_sequence<N...> /*each*/) const {
    const auto apply = [this](auto&&... xs) {
      using result = plain<decltype(function(std::forward<decltype(xs)>(xs)...))>;
      return result(function(std::forward<decltype(xs)>(xs)...));
    };
    return apply(hana::at_c<N>(children).evaluate(elements + operands_before<N, N...>)...);
  }
};

template <class Function, class... Vs>
node<Function, term<Vs>...> node_of(Function function, const Vs&... xs) {
  return node<Function, term<Vs>...>(std::move(function), term_of(xs)...);
}

/// One of the language's operators or functions. Elements that have elements of their own, as a vec has
/// lanes, apply it in their own way, and structs by their own operators.
template <class Function>
struct lifted {
  template <class... Vs>
  auto operator()(const Vs&... xs) const {
    if constexpr (((has_elements<Vs> && !traced_scalar<Vs>) || ...)) {
      return lift(Function{}, xs...);
    } else if constexpr ((described_struct<host<Vs>> || ...) && !std::is_same_v<Function, selection>) {
      return own_operator(Function{}, xs...);
    } else {
      return Function{}(xs...);
    }
  }
};

template <class Function>
inline constexpr bool is_library_function<lifted<Function>> = true;

template <class Function, class... Vs>
  requires(array_expression<Vs> || ...)
auto lift(Function /*function*/, const Vs&... xs) {
  return node_of(lifted<Function>{}, xs...);
}

/// The host type of an expression's elements.
template <class V>
using value_of = host<std::remove_cvref_t<decltype(std::declval<const term<V>&>().evaluate(nullptr))>>;

/// Appends the parts of `x`, as a T, to `results`.
template <class T, class V>
void append_as(snapshot& results, const V& x) {
  static_assert(converts_to<V, T>,
                "kerjit: the expression's elements do not convert to the type that is needed here");
  if constexpr (std::is_base_of_v<var<T>, V>) {
    results.borrow(x);
  } else if constexpr (converts_to<V, T>) {
    results.borrow(converted<T>(x));
  }
}

template <class Term, class... Results>
snapshot evaluate_as(const void* expression, const snapshot* elements) {
  const auto& computed = static_cast<const Term*>(expression)->evaluate(elements);
  snapshot results;
  if constexpr (sizeof...(Results) == 1) {
    append_as<Results...>(results, computed);
  } else {
    static_assert(std::tuple_size<std::remove_cvref_t<decltype(computed)>>::value == sizeof...(Results),
                  "kerjit: several destinations need a pair or a tuple of as many results");
    [&]<std::size_t... N>(std::index_sequence<N...>) {
      (append_as<Results>(results, get<N>(computed)), ...);
    }(std::index_sequence_for<Results...>{});
  }
  return results;
}

/// A term whose elements become `Results`, ready for the library. The term must outlive it.
template <class Term, class... Results>
class described {
  static_assert(Term::operand_count + sizeof...(Results) <= max_operands,
                "kerjit: an array expression has at most 64 arrays and numbers, destinations included");

 public:
  explicit described(const Term& whole) : whole_{whole} { whole.describe(operands_.data()); }

  /// `Context` is every other type that shapes the kernel.
  template <class... Context>
  [[nodiscard]] formula erased() const {
    return {{operands_.data(), operands_.size()},
            &evaluate_as<Term, Results...>,
            &whole_,
            Term::has_user_code,
            &serial_of<described, Context...>,
            is_copy};
  }

 private:
  using element = host<std::remove_cvref_t<decltype(std::declval<const Term&>().evaluate(nullptr))>>;
  static constexpr bool is_copy =
      sizeof...(Results) == 1 && Term::is_leaf && (std::is_same_v<element, Results> && ...);

  const Term& whole_;
  std::array<operand, Term::operand_count> operands_;
};

struct pairing {
  template <class A, class B>
  auto operator()(const A& a, const B& b) const {
    if constexpr (holds_long_array<A>) {
      snapshot parts;
      parts.borrow(a);
      return std::pair<const var<host<A>>&, B>{parts.viewed<var<host<A>>>(), b};
    } else {
      return std::pair<A, B>{a, b};
    }
  }
};

template <>
inline constexpr bool is_library_function<pairing> = true;

}  // namespace detail

/// `function(x, y, ...)` for each element. It is traced like any function in a kernel, with a var for each
/// operand, and what it captures is compiled in. An operand may also be a number, a vec or a struct.
template <class Function, class... Vs>
auto elementwise(Function function, const Vs&... xs) {
  return detail::node_of(std::move(function), xs...);
}

/// With a test that is the same for every element.
template <class C, class A, class B>
  requires(detail::chooses_copies<C, A, B> && scalar<C> && (array_expression<A> || array_expression<B>))
auto where(C test, A a, B b, detail::site /*at*/ = KJ_HERE) {
  return elementwise(detail::selection{}, test, a, b);
}

// A struct on the host is an operand of its own operators, as a number is.
#define KJ_BESIDE_STRUCT(symbol, name)                                                                     \
  template <class A, class B>                                                                              \
    requires((array_expression<A> && described_struct<B>) || (described_struct<A> && array_expression<B>)) \
  auto operator symbol(const A& a, const B& b) {                                                           \
    return detail::lift(detail::arithmetic<ir::opcode::name>{}, a, b);                                     \
  }
KJ_BESIDE_STRUCT(+, add)
KJ_BESIDE_STRUCT(-, subtract)
KJ_BESIDE_STRUCT(*, multiply)
KJ_BESIDE_STRUCT(/, divide)
#undef KJ_BESIDE_STRUCT

/// On arrays, both sides are read.
template <class A, class B>
  requires(operands<A, B> && (array_expression<A> || array_expression<B>))
auto operator&&(const A& a, const B& b) {
  return elementwise(logical_and{}, a, b);
}

template <class A, class B>
  requires(operands<A, B> && (array_expression<A> || array_expression<B>))
auto operator||(const A& a, const B& b) {
  return elementwise(logical_or{}, a, b);
}

}  // namespace kerjit
