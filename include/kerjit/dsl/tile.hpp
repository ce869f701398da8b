// tile<T>: a small matrix that a tile kernel computes with as one value.
//
// A tile is traced as one of its elements, so every operator and function of numbers serves it unchanged. The
// compiler finds which values are tiles from the operations that make them.
#pragma once

#include <kerjit/dsl/control.hpp>
#include <kerjit/dsl/functional.hpp>
#include <kerjit/dsl/print.hpp>
#include <kerjit/dsl/slice.hpp>

#include <string_view>
#include <type_traits>

namespace kerjit {

template <class T>
class tile;

/// 1 or a multiple of 8. It may be an expression over `constant` parameters.
struct tile_extent : var<int> {
  // By value, so that a lambda need not capture a constexpr local.
  template <detail::integer_operand V>
  tile_extent(V count, detail::site where = KJ_HERE) : var{count, where} {}
};

struct tile_extents {
  tile_extents(const tile_extent& row_count, const tile_extent& column_count)
      : rows{row_count}, columns{column_count} {}

  var<int> rows;
  var<int> columns;
};

template <class V>
concept any_tile = requires { typename V::kj_tile_of; };

/// A tile, or a number that stands for each of its elements.
template <class V>
concept tile_operand = any_tile<V> || scalar_operand<V>;

template <any_tile V>
inline constexpr bool has_elements<V> = true;

namespace detail {

/// `element`, repeated to these extents.
handle tile_of(const handle& element, const tile_extents& extents);
/// The same, but the kernel is refused unless the element's own are equal to them.
handle exactly(const handle& element, const tile_extents& own, const tile_extents& extents,
               ir::extent_rule why);

/// Of `whole`, from `first` on. What lies outside is zero.
handle tile_part(const handle& element, const tile_extents& whole, const tile_extents& part,
                 const tile_extents& first, const var<int>& repeats = 1);

/// The library's way into a tile.
struct tiles {
  template <class T>
  static tile<T> make(const var<T>& element, const tile_extents& extents) {
    return tile<T>{element, extents, tiles{}};
  }

  template <tile_operand V>
  static decltype(auto) element(const V& x) {
    if constexpr (any_tile<V>) {
      return (x.element_);
    } else {
      return (x);
    }
  }

  /// Those that the operands broadcast to.
  template <class... Vs>
  static tile_extents extents(const Vs&... xs) {
    tile_extents joint{1, 1};
    const auto widen = [&]<class V>(const V& x) {
      if constexpr (any_tile<V>) joint = {max(joint.rows, x.rows()), max(joint.columns, x.columns())};
    };
    (widen(xs), ...);
    return joint;
  }
};

}  // namespace detail

/// A value, as a `var` is: a copy has elements of its own. A tile keeps the extents that it was made with.
template <class T>
class tile {
  static_assert(scalar<T>, "kerjit: a tile's elements are numbers");

 public:
  using kj_tile_of = T;

  explicit tile(const tile_extents& extents) : tile{extents, T{}} {}
  /// `value` is a number, or a tile that broadcasts to the extents.
  template <tile_operand V>
  tile(const tile_extents& extents, V value)
      : element_{detail::tile_of(var<T>{detail::tiles::element(value)}.node, extents)}, extents_{extents} {}

  tile(const tile& other, detail::site where = KJ_HERE)
      : element_{other.element_, where}, extents_{other.extents_} {}
  template <class U>
  tile(const tile<U>& other, detail::site where = KJ_HERE)
      : element_{detail::tiles::element(other), where}, extents_{other.extents()} {}
  ~tile() = default;

  /// The extents must be equal.
  tile& operator=(tile other) & {
    element_ =
        var<T>{detail::exactly(other.element_.node, other.extents_, extents_, ir::extent_rule::assignment)};
    return *this;
  }
  template <scalar_operand V>
  tile& operator=(const V& each) & {
    element_ = each;
    return *this;
  }

  [[nodiscard]] const tile_extents& extents() const { return extents_; }
  [[nodiscard]] var<int> rows() const { return extents_.rows; }
  [[nodiscard]] var<int> columns() const { return extents_.columns; }

  /// Each is `all`, `between{first, end}` or an index, which leaves an extent of 1. The size must be known
  /// when the kernel is compiled, but not the start. What lies outside the tile is zero.
  template <class Rows, class Columns>
  [[nodiscard]] tile slice(const Rows& which_rows, const Columns& which_columns,
                           detail::site where = KJ_HERE) const {
    detail::locate(where);
    const stretch down = stretch_of(which_rows, rows());
    const stretch across = stretch_of(which_columns, columns());
    const tile_extents part{down.size, across.size};
    return {var<T>{detail::tile_part(element_.node, extents_, part, {down.first, across.first})}, part,
            detail::tiles{}};
  }

  /// A copy of one element, which is zero outside the tile.
  // NOLINTNEXTLINE(readability-const-return-type): so that it cannot be assigned.
  [[nodiscard]] const var<T> operator()(const var<int>& row, const var<int>& column) const {
    return slice(row, column).element_;
  }

  KJ_MISTAKE("a tile has a truth for each element; choose with where, or reduce it to one for $if")
  explicit operator bool() const;

 private:
  friend detail::tiles;

  struct stretch {
    var<int> first;
    var<int> size;
  };

  tile(const var<T>& element, const tile_extents& extents, detail::tiles /*unused*/)
      : element_{element}, extents_{extents} {}

  template <class Selector>
  static stretch stretch_of(const Selector& chosen, const var<int>& extent) {
    if constexpr (std::is_same_v<Selector, whole_dimension>) {
      return {0, extent};
    } else if constexpr (detail::is_between<Selector>) {
      static_assert(scalar<decltype(chosen.step)>, "kerjit: a slice of a tile has no step");
      if (chosen.step != 1) detail::refuse("a slice of a tile has no step");
      return {chosen.first, cast<int>(var{chosen.end}) - cast<int>(var{chosen.first})};
    } else {
      return {chosen, 1};
    }
  }

  var<T> element_;
  tile_extents extents_;
};

/// `function(x, y, ...)`, run once for each element, with a var for each tile. It may branch, loop and index
/// memory, and may return nothing.
template <class Function, class... Vs>
  requires(any_tile<Vs> || ...)
auto elementwise(Function function, const Vs&... xs) {
  using detail::tiles;
  static_assert((tile_operand<Vs> && ...),
                "kerjit: beside tiles, the operands are numbers; capture the rest");
  const tile_extents extents = tiles::extents(xs...);
  const var<bool> each{detail::tile_of(detail::literal(true), extents)};
  const auto apply = [&] { return function(var{tiles::element(xs)}...); };
  if constexpr (std::is_void_v<decltype(apply())>) {
    KJ_IF (each) apply();
  } else {
    static_assert(scalar_operand<decltype(apply())>,
                  "kerjit: a function of a tile's elements gives a number");
    // As it starts as a tile, it is the one variable from outside that the function may change.
    using element = detail::host<decltype(apply())>;
    var<element> result{detail::tile_of(var<element>{}.node, extents)};
    KJ_IF (each) result = apply();
    return tiles::make(result, extents);
  }
}

namespace detail {

/// Whether it traces no branch, into which the tracer could move the operations that made its operands.
template <class Function>
inline constexpr bool is_straight = std::is_same_v<Function, promotion>;
template <ir::opcode Op>
inline constexpr bool is_straight<arithmetic<Op>> = true;
template <ir::opcode Op>
inline constexpr bool is_straight<integer_arithmetic<Op>> = true;
template <ir::opcode Op, bool Reversed>
inline constexpr bool is_straight<comparison<Op, Reversed>> = true;
template <class To>
inline constexpr bool is_straight<conversion<To>> = true;
template <ir::opcode Op, std::uint64_t Immediate>
inline constexpr bool is_straight<real_function<Op, Immediate>> = true;
template <bool IsMaximum>
inline constexpr bool is_straight<extremum<IsMaximum>> = true;

template <class Function, class... Vs>
  requires(any_tile<Vs> || ...)
auto lift(Function function, const Vs&... xs) {
  if constexpr (is_straight<Function>) {
    return tiles::make(function(tiles::element(xs)...), tiles::extents(xs...));
  } else {
    return elementwise(function, xs...);
  }
}

/// Both arms are computed.
template <class C, class A, class B>
  requires(any_tile<C> || any_tile<A> || any_tile<B>)
auto lift(selection /*function*/, const C& test, const A& a, const B& b) {
  using result = either<std::remove_cvref_t<decltype(tiles::element(a))>,
                        std::remove_cvref_t<decltype(tiles::element(b))>>;
  const result chosen{emit(ir::opcode::select, type_of<host<result>>,
                           {var<bool>{tiles::element(test)}.node, result{tiles::element(a)}.node,
                            result{tiles::element(b)}.node})};
  return tiles::make(chosen, tiles::extents(test, a, b));
}

}  // namespace detail

/// With a test that is the same for every element.
template <class C, class A, class B>
  requires(detail::chooses_copies<C, A, B> && scalar_operand<C> && (any_tile<A> || any_tile<B>))
auto where(C test, A a, B b, detail::site /*at*/ = KJ_HERE) {
  return lift(detail::selection{}, test, a, b);
}

/// On tiles, both sides are computed.
template <tile_operand A, tile_operand B>
  requires(any_tile<A> || any_tile<B>)
tile<bool> operator&&(const A& a, const B& b) {
  return where(a, cast<bool>(b), false);
}

template <tile_operand A, tile_operand B>
  requires(any_tile<A> || any_tile<B>)
tile<bool> operator||(const A& a, const B& b) {
  return where(a, true, cast<bool>(b));
}

#define KJ_TILE_ASSIGNMENT(symbol)                      \
  template <class T, tile_operand B>                    \
  tile<T>& operator symbol##=(tile<T>& a, B b) {        \
    return a = static_cast<const tile<T>&>(a) symbol b; \
  }
// clang-format off
KJ_TILE_ASSIGNMENT(+) KJ_TILE_ASSIGNMENT(-) KJ_TILE_ASSIGNMENT(*) KJ_TILE_ASSIGNMENT(/)  KJ_TILE_ASSIGNMENT(%)
KJ_TILE_ASSIGNMENT(&) KJ_TILE_ASSIGNMENT(|) KJ_TILE_ASSIGNMENT(^) KJ_TILE_ASSIGNMENT(<<) KJ_TILE_ASSIGNMENT(>>)
// clang-format on
#undef KJ_TILE_ASSIGNMENT

    /// A line for each element, in no particular order.
    template <class... Vs>
  requires(any_tile<Vs> || ...)
void print(std::string_view format, const Vs&... values) {
  elementwise([&](const auto&... each) { print(format, each...); }, values...);
}

/// A column of `count` rows that holds 0, 1, 2 and so on.
tile<int> row_ids(const tile_extent& count);
/// Likewise, a row of `count` columns.
tile<int> column_ids(const tile_extent& count);

}  // namespace kerjit
