// reducer<T, Op>: a kernel parameter that combines values from all the items of a launch.
#pragma once

#include <kerjit/dsl/accumulator.hpp>
#include <kerjit/dsl/pointer.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace kerjit {
namespace detail {

template <class Op>
concept logical_operator = one_of<Op, logical_and, logical_or>;

/// Whether the compiler knows the operator, and can combine within a sub-group.
template <class T, class Op>
concept native_reduction = scalar<T> && (one_of<Op, plus, multiplies> || ordering_operator<Op> ||
                                         logical_operator<Op> || (bitwise_operator<Op> && !floating<T>));

/// What a kernel's partial results are held in.
template <class T, class Op>
using partial_of =
    std::conditional_t<native_reduction<T, Op> && (logical_operator<Op> || (sizeof(T) < 4 && !floating<T>)),
                       int, running<T, Op>>;

template <class T, class Op>
concept states_identity = requires { T{Op::identity()}; };

template <class T, class Op>
concept adds_structs = described_struct<T> && std::is_default_constructible_v<T> && std::is_same_v<Op, plus>;

template <class T, class Op>
partial_of<T, Op> first_partial() {
  using partial = partial_of<T, Op>;
  if constexpr (states_identity<T, Op>) {
    return Op::identity();
  } else if constexpr (adds_structs<T, Op>) {
    // Static, so that it is zero where its constructor sets nothing, as Eigen's does not.
    static const T zero{};
    return zero;
  } else {
    return in_each_lane<partial>(static_cast<lane_t<partial>>(Op::template identity<lane_t<T>>()));
  }
}

template <class T, class Op>
consteval ir::reduction reduction_of() {
  using ir::reduction;
  if (std::is_same_v<Op, plus>) return reduction::add;
  if (std::is_same_v<Op, multiplies>) return reduction::multiply;
  if (std::is_same_v<Op, minimum> && floating<T>) return reduction::minimum;
  if (std::is_same_v<Op, maximum> && floating<T>) return reduction::maximum;
  if (ordering_operator<Op>) return one_of<Op, minimum, minimum_number> ? reduction::min : reduction::max;
  if (one_of<Op, bit_and, logical_and>) return reduction::bit_and;
  return std::is_same_v<Op, bit_xor> ? reduction::bit_xor : reduction::bit_or;
}

}  // namespace detail

/// Its argument is a view of one element, which becomes the result: the identity if nothing was combined.
/// `Op` is a built-in operator, or a type of yours that is associative, commutes, and has a static
/// `identity()`. With `plus`, a struct's own `+` must be such an operator, and `T{}` its identity.
template <class T, class Op = plus>
class reducer {
  static_assert(!std::is_const_v<T>, "kerjit: a reducer writes its result, so its type cannot be const");
  static_assert(detail::has_identity<T, Op> || detail::states_identity<T, Op> || detail::adds_structs<T, Op>,
                "kerjit: a reducer's operator needs a static identity()");
  using partial = detail::partial_of<T, Op>;

 public:
  /// Any number of times, under any control flow.
  void combine(const var<T>& x, detail::site where = KJ_HERE) const {
    detail::locate(where);
    const detail::handle parameter = var<int>{parameter_}.node;
    if constexpr (detail::native_reduction<T, Op>) {
      const var<partial> identity = detail::first_partial<T, Op>();
      const var<partial> given = cast<std::conditional_t<detail::logical_operator<Op>, bool, T>>(x);
      const var<int> how = static_cast<int>(detail::reduction_of<T, Op>());
      detail::emit(ir::opcode::combine, ir::type::none, {parameter, how.node, identity.node, given.node});
    } else {
      const ptr<partial> partials{detail::parameter_initializer(parameter_)};
      auto& own =
          partials[var<std::int64_t>{detail::emit(ir::opcode::partial_index, ir::type::i64, {parameter})}];
      own = detail::converted<partial>(Op{}(var<partial>{own}, detail::converted<partial>(x)));
    }
  }

  // As in SYCL, each of these is `combine`, for the reducer that has its operator.
#define KJ_COMBINING(symbol, name)                                                         \
  const reducer& operator symbol(const var<T>& x) const {                                  \
    static_assert(std::is_same_v<Op, name>,                                                \
                  "kerjit: " #symbol " is not this reducer's operator; write combine(x)"); \
    combine(x);                                                                            \
    return *this;                                                                          \
  }
  KJ_COMBINING(+=, plus)
  KJ_COMBINING(*=, multiplies)
  KJ_COMBINING(&=, bit_and)
  KJ_COMBINING(|=, bit_or)
  KJ_COMBINING(^=, bit_xor)
#undef KJ_COMBINING

 private:
  friend detail::parameter_traits<reducer>;
  explicit reducer(std::size_t parameter) : parameter_{static_cast<int>(parameter)} {}

  int parameter_;
};

template <class T, class Op>
struct detail::parameter_traits<reducer<T, Op>> {
  static constexpr ir::parameter_kind kind = ir::parameter_kind::pointer;
  using element = partial_of<T, Op>;
  using argument = ir::reducer_argument;
  static reducer<T, Op> declare(std::size_t n) { return reducer<T, Op>{n}; }
};

}  // namespace kerjit
