// reduce, matmul and take, as parts of an expression.
#pragma once

#include <kerjit/algorithms/combiner.hpp>
#include <kerjit/dsl/tile_algorithms.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace kerjit {
namespace detail {

/// Fills in `axis` and `result`. Throws errc::invalid, naming the shapes, if the formulas do not fit.
void find_shape(derivation& made, along axis);

/// A term with its description, which borrows from it.
template <class From, class T>
struct kept_term {
  explicit kept_term(const From& from) : whole{term_of(from)} {}
  kept_term(const kept_term&) = delete;
  kept_term& operator=(const kept_term&) = delete;
  ~kept_term() = default;

  term<From> whole;
  described<term<From>, T> description{whole};
};

template <class From, class Op>
struct reduction_state : derivation {
  using element = combined<value_of<From>, Op>;
  using sum = accumulator_for<From, element, Op>;

  reduction_state(const From& from, Op applied, bool is_along) : source{from}, function{std::move(applied)} {
    first = source.description.template erased<element, Op, std::false_type>();
    op = combiner_of<sum>(function);
    has_axis = is_along;
  }

  kept_term<From, sum> source;
  Op function;
};

/// Of two formulas, whose elements become A and B.
template <class Left, class A, class Right, class B>
struct binary_state : derivation {
  binary_state(const Left& a, const Right& b) : left{a}, right{b} {
    first = left.description.erased();
    second = right.description.erased();
    first_type = &element_type_of<A>;
    second_type = &element_type_of<B>;
  }

  kept_term<Left, A> left;
  kept_term<Right, B> right;
};

/// What `mma` is given in place of an A, beside a B.
template <class A, class B>
auto factor_type() {
  constexpr auto both = []<class X, class Y>(X, Y) { return one_of<A, X, Y> && one_of<B, X, Y>; };
  static_assert(scalar<A> && scalar<B> && (both(std::int8_t{}, std::uint8_t{}) || floating<A> || floating<B>),
                "kerjit: matmul multiplies floating-point numbers, or bytes; convert others with cast<T>()");
  if constexpr (both(std::int8_t{}, std::uint8_t{}) || both(float8_e4m3{}, float8_e5m2{}) ||
                std::is_same_v<A, B>) {
    return A{};
  } else {
    return std::conditional_t<one_of<double, A, B>, double, float>{};
  }
}

template <class Indices>
using index_type_of =
    std::conditional_t<std::is_same_v<value_of<Indices>, std::uint64_t>, std::uint64_t, std::int64_t>;

template <class Indices>
constexpr void require_indices() {
  static_assert(std::is_integral_v<value_of<Indices>> && !std::is_same_v<value_of<Indices>, bool>,
                "kerjit: indices are integers; to keep the elements for which a test holds, use copy_if");
}

}  // namespace detail

/// To the expression around it, a derivation is a leaf. Copies name the same one, which is computed once.
template <class T, std::size_t Rank>
class derived_array : public detail::leaf_term<T, Rank> {
 public:
  using kj_array = void;

  /// Takes over `made`.
  derived_array(detail::derivation* made, detail::derivation::kind what, along axis) : state_{made} {
    made->what = what;
    made->type = &detail::element_type_of<T>;
    detail::find_shape(*made, axis);
  }

  void describe(detail::operand* next) const { *next = state_->whole(); }

  /// See `strided_view::slice`.
  template <class... Selectors>
  [[nodiscard]] auto slice(const Selectors&... chosen) const {
    return detail::sliced(*this, chosen...);
  }

 private:
  detail::shared<detail::derivation> state_;
};

/// As `queue::reduce`, but a part of an expression: it has an extent of 1 on the axis, and is computed when
/// that is.
template <array_expression From, class Op>
[[nodiscard]] auto reduce(const From& from, Op op, along axis) {
  using state = detail::reduction_state<From, Op>;
  static_assert(detail::term<From>::rank > 0, "kerjit: a single value has no axis to reduce along");
  return derived_array<typename state::element, detail::term<From>::rank>{
      new state{from, std::move(op), true}, detail::derivation::kind::reduction, axis};
}

/// Of all its elements.
template <array_expression From, class Op>
[[nodiscard]] auto reduce(const From& from, Op op) {
  using state = detail::reduction_state<From, Op>;
  return derived_array<typename state::element, 0>{
      new state{from, std::move(op), false}, detail::derivation::kind::reduction, {0}};
}

/// NumPy's: over the last two dimensions, while the others broadcast. An operand of one dimension is a
/// vector. The elements are doubles for doubles, ints for bytes, and floats otherwise.
template <array_expression Left, array_expression Right>
[[nodiscard]] auto matmul(const Left& a, const Right& b) {
  using detail::value_of;
  using left = decltype(detail::factor_type<value_of<Left>, value_of<Right>>());
  using right = decltype(detail::factor_type<value_of<Right>, value_of<Left>>());
  using sum = mma_result<left, right>;
  constexpr std::size_t m = detail::term<Left>::rank;
  constexpr std::size_t n = detail::term<Right>::rank;
  static_assert(m > 0 && n > 0,
                "kerjit: matmul takes matrices or vectors; multiply by a single value with *");
  static constexpr plus add;
  auto* const made = new detail::binary_state<Left, left, Right, right>{a, b};
  made->op = detail::combiner_of<sum>(add);
  return derived_array<sum, m == 1   ? n - 1
                            : n == 1 ? m - 1
                                     : detail::largest({m, n})>{made, detail::derivation::kind::product, {0}};
}

/// NumPy's: the axis is replaced by the indices' dimensions, and a negative index counts from the end. One
/// that lies outside is not followed, and the queue's next wait throws errc::device_fault.
template <array_expression From, array_expression Indices>
[[nodiscard]] auto take(const From& from, const Indices& indices, along axis = {0}) {
  using element = detail::value_of<From>;
  detail::require_indices<Indices>();
  static_assert(detail::term<From>::rank > 0, "kerjit: a single value has no axis to take along");
  return derived_array<element, detail::term<From>::rank - 1 + detail::term<Indices>::rank>{
      new detail::binary_state<From, element, Indices, detail::index_type_of<Indices>>{from, indices},
      detail::derivation::kind::gather, axis};
}

}  // namespace kerjit
