// Expressions and operators without their types: what the algorithms' templates hand to the compiled library.
#pragma once

#include <kerjit/dsl/choice.hpp>
#include <kerjit/runtime/view.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace kerjit {

class queue;

namespace detail {

inline constexpr std::size_t max_array_rank = 8;
inline constexpr std::size_t max_operands = 64;  ///< Arrays and numbers, destinations included.

/// Tells one combination of types from any other. The library gives it a number on first use; an address
/// would not do, as a plug-in that is unloaded leaves its own to the next.
template <class... Types>
inline std::uint64_t serial_of = 0;

struct element_type {
  std::uint32_t size_bytes;
  std::uint32_t alignment;
  snapshot (*load)(const initializer& from);
  /// Converts each scalar to the element's.
  void (*store)(const initializer& place, const snapshot& parts);
  std::uint64_t* serial;
  bool is_long;     ///< It holds a long array, which its snapshots borrow.
  ir::type number;  ///< `none` unless it is a single number.
};

/// A T that is not to be changed: in place if it is long, and else a copy.
template <class T>
decltype(auto) element_in(const snapshot& parts) {
  if constexpr (holds_long_array<var<T>>) {
    return parts.viewed<var<T>>();
  } else {
    return parts.as<var<T>>();
  }
}

template <class T>
snapshot load_element(const initializer& from) {
  snapshot parts;
  parts.borrow(var<T>(from));
  return parts;
}

template <class T>
void store_element(const initializer& place, const snapshot& parts) {
  copy_parts(object_at<T>(place), element_in<T>(parts));
}

template <class T>
inline constexpr ir::type number_type_of = ir::type::none;
template <scalar T>
inline constexpr ir::type number_type_of<T> = type_of<T>;

template <class T>
inline constexpr element_type element_type_of{sizeof(T),         alignof(T),    &load_element<T>,
                                              &store_element<T>, &serial_of<T>, holds_long_array<var<T>>,
                                              number_type_of<T>};

enum class operand_kind : std::uint8_t {
  memory,
  position,  ///< Each element is its own offset.
  number,    ///< On the host, at `data`.
  derived,   ///< The result of the `derivation` at `data`, laid out as if it were dense memory.
};

/// The element at some indices is number `first`, plus each index times its stride.
struct layout {
  std::size_t rank = 0;
  std::int64_t first = 0;
  std::array<std::int64_t, max_array_rank> extents{};
  std::array<std::int64_t, max_array_rank> strides{};
};

/// Where a leaf's elements are after slicing, transposing and reshaping.
struct placement {
  layout own;
  /// For each reshaping that strides could not express, the layout before it, the latest last. The number
  /// that one layout gives is then a row-major position in the one before.
  std::vector<layout> beneath;
};

/// A leaf of an expression, or a destination. It borrows from what it describes.
struct operand {
  operand_kind kind;
  const element_type* type;
  counted* owner;
  const void* data;
  std::int64_t size;  ///< From `data`, which is the lowest element that the strides reach, to the highest.
  std::size_t rank;
  const std::int64_t* extents;  ///< Both are null for `size` contiguous elements.
  const std::int64_t* strides;
  std::int64_t first = 0;                        ///< As in a `layout`.
  const std::vector<layout>* beneath = nullptr;  ///< As in a `placement`; null if there are none.
};

struct formula {
  list<const operand> operands;
  /// Traces one element, given one of each operand. Several results follow one another.
  snapshot (*evaluate)(const void* expression, const snapshot* elements);
  const void* expression;
  bool has_user_code;  ///< Whether what it traces can depend on more than its type.
  std::uint64_t* serial;
  bool is_copy = false;         ///< Its result is its one operand, unconverted.
  list<const formula> parts{};  ///< Those that the library has made it of. Their serials tell it apart too.
};

/// The operator of a reduction or a scan.
struct combiner {
  const element_type* type;
  snapshot (*apply)(const void* op, const snapshot& earlier, const snapshot& later);
  const void* op;
  snapshot (*identity)();    ///< Null for an operator of the user's, which need not commute either.
  snapshot (*of_nothing)();  ///< The result for no elements, such as +0 where the identity is -0.
  bool adds_floats;
  bool has_user_code;
  bool finds_position;  ///< The result is where the first element is that `op` prefers.
  std::uint64_t* serial;
};

/// A part of an expression whose elements each depend on other elements, as a product's do.
struct derivation : counted {
  enum class kind : std::uint8_t { reduction, product, gather };

  /// It borrows from this.
  [[nodiscard]] operand whole() const {
    return {operand_kind::derived, type, nullptr, this, 0, result.rank, result.extents.data(),
            result.strides.data()};
  }

  kind what{};
  const element_type* type = nullptr;
  layout result;
  formula first{};                           ///< What is reduced, the left factor, or what is taken from.
  formula second{};                          ///< The right factor, or the indices.
  const element_type* first_type = nullptr;  ///< Of those formulas' results; unset for a reduction.
  const element_type* second_type = nullptr;
  combiner op{};  ///< Also a product's sum.
  bool has_axis = true;
  std::size_t axis = 0;
};

}  // namespace detail
}  // namespace kerjit
