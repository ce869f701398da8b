// queue::sort, argsort, sort_by_key and top_k.
#pragma once

#include <kerjit/algorithms/derived.hpp>
#include <kerjit/algorithms/options.hpp>

#include <cstdint>
#include <type_traits>

namespace kerjit {

struct descending_t {};
inline constexpr descending_t descending;

namespace detail {

/// Each destination may be null.
struct sort_request {
  const operand* keys_to;
  const operand* values_to;
  formula keys;
  const element_type* key_type;
  const formula* values;  ///< Null for the keys' positions.
  along axis;
  bool is_descending;
  bool keeps_all = true;  ///< Otherwise the destinations may be shorter along the axis.
};

void sort_arrays(queue& q, const sort_request& request);

template <class To>
using stored_in = typename std::remove_cvref_t<decltype(with_strides(std::declval<const To&>()))>::value_type;

/// It owns what its operand borrows.
template <class To, class T>
struct sort_target {
  explicit sort_target(const To& to) : memory{with_strides(to)} {
    static_assert(destination<decltype(memory)> && std::is_same_v<stored_in<To>, T>,
                  "kerjit: a sort writes keys and values to memory of their own type, and positions to "
                  "memory of int64_t");
  }

  std::remove_cvref_t<decltype(with_strides(std::declval<const To&>()))> memory;
  operand described = operand_of(memory);
};

template <class Keys, class... Options>
void sort_term(queue& q, const operand* keys_to, const operand* values_to, const Keys& keys,
               const formula* values, bool keeps_all, const Options&... options) {
  static_assert(array_expression<Keys> && term<Keys>::rank > 0 && scalar<value_of<Keys>>,
                "kerjit: a sort takes an array of numbers");
  static_assert((one_of<Options, along, descending_t> && ...),
                "kerjit: a sort's last arguments are along{axis} and descending");
  const kept_term<Keys, value_of<Keys>> source{keys};
  sort_arrays(q, {keys_to, values_to, source.description.erased(), &element_type_of<value_of<Keys>>, values,
                  axis_among({-1}, options...), one_of<descending_t, Options...>, keeps_all});
}

}  // namespace detail

template <class To, class From, class... Options>
void queue::sort(const To& to, const From& from, Options... options) {
  const detail::sort_target<To, detail::value_of<From>> keys{to};
  detail::sort_term(*this, &keys.described, nullptr, from, nullptr, true, options...);
}

template <class To, class From, class... Options>
void queue::argsort(const To& positions, const From& from, Options... options) {
  const detail::sort_target<To, std::int64_t> places{positions};
  detail::sort_term(*this, nullptr, &places.described, from, nullptr, true, options...);
}

template <class KeysTo, class ValuesTo, class Keys, class Values, class... Options>
void queue::sort_by_key(const KeysTo& keys_to, const ValuesTo& values_to, const Keys& keys,
                        const Values& values, Options... options) {
  const detail::sort_target<KeysTo, detail::value_of<Keys>> sorted{keys_to};
  const detail::sort_target<ValuesTo, detail::value_of<Values>> moved{values_to};
  const detail::kept_term<Values, detail::value_of<Values>> source{values};
  const detail::formula carried = source.description.erased();
  detail::sort_term(*this, &sorted.described, &moved.described, keys, &carried, true, options...);
}

template <class To, class Positions, class From, class... Axis>
void queue::top_k(const To& values, const Positions& positions, const From& from, Axis... axis) {
  const detail::sort_target<To, detail::value_of<From>> keys{values};
  const detail::sort_target<Positions, std::int64_t> places{positions};
  detail::sort_term(*this, &keys.described, &places.described, from, nullptr, false, descending, axis...);
}

}  // namespace kerjit
