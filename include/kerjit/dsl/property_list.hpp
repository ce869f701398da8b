// properties{...}: a map from each property's key to the property.
#pragma once

#include <boost/hana/at_key.hpp>
#include <boost/hana/map.hpp>
#include <boost/hana/pair.hpp>
#include <boost/hana/type.hpp>

#include <cstddef>
#include <type_traits>

namespace kerjit {

/// A property names its `key`, which no other entry of its list may share, and the `subject` that it sets.
template <class P>
concept property = requires(const P& p, typename P::subject& subject) {
  typename P::key;
  p.apply(subject);
};

namespace detail {

namespace hana = boost::hana;

template <class P, std::size_t Rank>
concept fits_rank = !requires { P::rank; } || P::rank == Rank;

/// Of several with one key, only the first is kept.
template <class... Ps>
constexpr auto by_key(const Ps&... ps) {
  if constexpr (sizeof...(Ps) < 2) {
    return hana::make_map(hana::make_pair(hana::type_c<typename Ps::key>, ps)...);
  } else {
    return hana::to_map(hana::make_basic_tuple(hana::make_pair(hana::type_c<typename Ps::key>, ps)...));
  }
}

}  // namespace detail

/// A list of properties, in any order: `properties{sub_group_size<32>, fast_math}`.
template <class... Ps>
class properties {
  static_assert((property<Ps> && ...), "kerjit: only kernel or launch properties can go in properties{...}");

  using map = decltype(detail::by_key(std::declval<Ps>()...));
  static_assert(decltype(detail::hana::length(std::declval<map>()))::value == sizeof...(Ps),
                "kerjit: a property appears twice in properties{...}");

  template <class Key>
  using entry = std::remove_cvref_t<decltype(std::declval<map>()[detail::hana::type_c<Key>])>;

 public:
  constexpr explicit properties(Ps... ps) : map_{detail::by_key(ps...)} {}

  /// A property's key has its name and `_key`, as in `has_property<sub_group_size_key>()`.
  template <class Key>
  static constexpr bool has_property() {
    return decltype(detail::hana::contains(std::declval<map>(), detail::hana::type_c<Key>))::value;
  }

  /// The property itself. One whose value is part of its type needs no list, only the list's type.
  template <class Key>
    requires(has_property<Key>() && std::is_empty_v<entry<Key>>)
  static constexpr auto get_property() {
    return entry<Key>{};
  }
  template <class Key>
    requires(!has_property<Key>() || !std::is_empty_v<entry<Key>>)
  [[nodiscard]] constexpr auto get_property() const {
    static_assert(has_property<Key>(), "kerjit: the list has no property with this key; ask has_property");
    if constexpr (has_property<Key>()) return map_[detail::hana::type_c<Key>];
  }

  template <class Subject>
  static constexpr bool all_set = (std::is_same_v<typename Ps::subject, Subject> && ...);

  /// Whether every property that has a `rank` has this one.
  template <std::size_t Rank>
  static constexpr bool fit_rank = (detail::fits_rank<Ps, Rank> && ...);

  template <class Subject>
  constexpr void apply([[maybe_unused]] Subject& subject) const {
    (map_[detail::hana::type_c<typename Ps::key>].apply(subject), ...);
  }

 private:
  map map_;
};

}  // namespace kerjit
