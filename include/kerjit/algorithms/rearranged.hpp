// slice, transposed and reshaped, of any expression. They copy nothing: each leaf gets a new layout.
#pragma once

#include <kerjit/algorithms/terms.hpp>
#include <kerjit/runtime/buffer.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace kerjit {
namespace detail {

// Each takes an expression's operands, and fills in a placement for each. They throw errc::invalid.
void slice_operands(list<const operand> whole, const selector* chosen, placement* placed);
void transpose_operands(list<const operand> whole, std::int64_t first, std::int64_t second,
                        placement* placed);
void reshape_operands(list<const operand> whole, list<const std::int64_t> extents, placement* placed);

/// Makes the operand borrow the placement.
void apply_placement(const placement& placed, operand& one);
/// Throws errc::invalid if it takes more than strides to say where the elements are.
void require_strides(const placement& placed);

/// Fills in the shape that the operands broadcast to.
void broadcast_extents(list<const operand> whole, std::int64_t* extents);

template <class Term>
std::array<operand, Term::operand_count> operands_of(const Term& whole) {
  std::array<operand, Term::operand_count> operands;
  whole.describe(operands.data());
  return operands;
}

/// The elements of a term, or some of them, in another shape.
template <class Term, std::size_t Rank>
class rearranged {
  static_assert(Rank <= max_array_rank, "kerjit: an array expression has at most 8 dimensions");

 public:
  using kj_array = void;
  static constexpr std::size_t rank = Rank;
  static constexpr std::size_t operand_count = Term::operand_count;
  static constexpr bool has_user_code = Term::has_user_code;
  static constexpr bool is_leaf = Term::is_leaf;

  /// `place(operands, placements)` is one of the functions above.
  template <class Place>
  rearranged(Term whole, Place place) : whole_{std::move(whole)} {
    const auto operands = operands_of(whole_);
    place(list<const operand>{operands.data(), operand_count}, placed_.data());
  }

  void describe(operand* next) const {
    whole_.describe(next);
    for (const placement& each : placed_) apply_placement(each, *next++);
  }
  decltype(auto) evaluate(const snapshot* elements) const { return whole_.evaluate(elements); }

  template <class... Selectors>
  [[nodiscard]] auto slice(const Selectors&... chosen) const {
    return sliced(*this, chosen...);
  }

  /// The same memory as a strided_view. Throws errc::invalid if no strides can describe it.
  [[nodiscard]] auto strided() const
    requires requires(const Term& leaf) { leaf.underlying(); }
  {
    require_strides(placed_.front());
    const operand own = operands_of(*this).front();
    std::array<std::int64_t, Rank> extents{};
    std::array<std::int64_t, Rank> strides{};
    for (std::size_t d = 0; d < Rank; ++d) {
      extents[d] = own.extents[d];
      strides[d] = own.strides[d];
    }
    const auto& memory = underlying();
    using element = element_of<decltype(memory)>;
    const auto skipped = static_cast<std::size_t>(static_cast<const element*>(own.data) -
                                                  access::address<view<element>>(memory));
    return strided_view<element, Rank>{memory.subspan(skipped), extents, strides};
  }
  [[nodiscard]] const auto& underlying() const
    requires requires(const Term& leaf) { leaf.underlying(); }
  {
    return whole_.underlying();
  }

 private:
  Term whole_;
  std::array<placement, operand_count> placed_{};
};

template <class Term, class... Selectors>
auto sliced(const Term& whole, const Selectors&... chosen) {
  const std::array<selector, sizeof...(Selectors)> selectors{selector_of(chosen)...};
  return rearranged<Term, sliced_rank<Term::rank, Selectors...>()>{
      whole, [&](list<const operand> operands, placement* placed) {
        slice_operands(operands, selectors.data(), placed);
      }};
}

template <std::size_t Rank>
std::array<std::int64_t, Rank> as_numbers(const any_integer (&extents)[Rank]) {
  std::array<std::int64_t, Rank> numbers{};
  for (std::size_t d = 0; d < Rank; ++d) numbers[d] = extents[d].value;
  return numbers;
}

/// Any strides will do for these.
template <class V>
concept dense_memory = device_range<V> || is_ndarray<V>;

}  // namespace detail

/// The same elements with two axes exchanged; by default the last two, if it has two. A strided_view gives a
/// strided_view. Throws errc::invalid for an axis that it does not have.
template <array_expression V>
auto transposed(const V& array, std::int64_t first = detail::term<V>::rank < 2 ? -1 : -2,
                std::int64_t second = -1) {
  using term = detail::term<V>;
  if constexpr (detail::is_strided<V>) {
    auto extents = array.extents();
    auto strides = array.strides();
    detail::exchange_axes(extents, strides, first, second);
    return strided_view<typename V::element_type, term::rank>{array.elements(), extents, strides};
  } else {
    return detail::rearranged<term, term::rank>{
        detail::term_of(array), [&](detail::list<const detail::operand> operands, detail::placement* placed) {
          detail::transpose_operands(operands, first, second, placed);
        }};
  }
}

/// The same elements, in row-major order, with other extents. One of those may be -1, for whatever is left. A
/// buffer, a view or an ndarray gives a strided_view. Throws errc::invalid if the sizes differ.
template <array_expression V, std::size_t Rank>
auto reshaped(const V& array, const std::array<std::int64_t, Rank>& extents) {
  detail::rearranged<detail::term<V>, Rank> result{
      detail::term_of(array), [&](detail::list<const detail::operand> operands, detail::placement* placed) {
        detail::reshape_operands(operands, {extents.data(), Rank}, placed);
      }};
  if constexpr (detail::dense_memory<V>) {
    return result.strided();
  } else {
    return result;
  }
}

template <array_expression V, std::size_t Rank>
auto reshaped(const V& array, const detail::any_integer (&extents)[Rank]) {
  return reshaped(array, detail::as_numbers(extents));
}

}  // namespace kerjit
