// A kernel's signature: what its lambda's parameter types say about the launch and its arguments.
#pragma once

#include <kerjit/dsl/parameter.hpp>
#include <kerjit/dsl/properties.hpp>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/filter.hpp>
#include <boost/hana/range.hpp>
#include <boost/hana/type.hpp>
#include <boost/hana/unpack.hpp>

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

namespace kerjit {
namespace ir {
struct function;
}

namespace detail {

template <class... Ts>
using type_list = hana::basic_tuple<hana::type<Ts>...>;

/// item<N>, nd_item<N> or tile_item<N>.
template <class I>
concept index_parameter = requires {
  I::index_kind;
  I::rank;
};

/// Specialised for each type that can follow the index. A specialisation has:
///   kind        its ir::parameter_kind
///   element     the T of var<T>, span<T> and so on, const included
///   argument    what lies in the argument block
///   declare(n)  traces the kernel's nth parameter
template <class P>
struct parameter_traits;

template <class P>
concept kernel_parameter = requires { parameter_traits<P>::kind; };

template <class P>
concept reducer_parameter = std::is_same_v<typename parameter_traits<P>::argument, ir::reducer_argument>;

template <class P>
constexpr ir::parameter describe_parameter(std::uint32_t& next_offset) {
  using traits = parameter_traits<P>;
  using element = typename traits::element;
  const ir::parameter described{.kind = traits::kind,
                                .offset = next_offset,
                                .size_bytes = sizeof(typename traits::argument),
                                .element_bytes = sizeof(element),
                                .element_alignment = alignof(element),
                                .is_const = std::is_const_v<element>};
  next_offset += (described.size_bytes + 7) / 8 * 8;
  return described;
}

struct kernel_outline {
  std::string_view name;
  ir::index_kind index;
  std::uint32_t rank;
  const ir::parameter* parameters;
  std::size_t parameter_count;
  std::uint32_t argument_bytes;
  ir::declared_properties declared;
};

/// What decides how a lambda is checked for host state.
struct lambda_traits {
  bool has_captures = true;
  bool is_traced_once = false;
  bool is_called_often = false;  ///< One trace of it stands for many calls.
};

/// What is needed to trace a kernel, valid while the lambda and the name live.
struct kernel_recipe {
  kernel_outline outline;
  void (*run)(const void* lambda);
  const void* lambda;
  lambda_traits traits;
};

template <class Lambda, class List>
inline constexpr lambda_traits traits_of{!std::is_empty_v<Lambda>,
                                         List::template has_property<traced_once_key>()};

/// Stands in once a lambda has been refused, so that no second error follows the first.
struct refused_index {
  static constexpr ir::index_kind index_kind = ir::index_kind::range;
  static constexpr std::size_t rank = 1;
};

template <class Index, class... Ps>
struct signature {
  static_assert((kernel_parameter<Ps> && ...),
                "kerjit: after the index, a kernel takes only var, constant, span, ptr, mdspan, local_span "
                "and reducer");

  using prototype = void(Index, Ps...);

  /// The type of the nth parameter after the index.
  template <std::size_t N>
  using parameter = typename std::remove_cvref_t<decltype(hana::at_c<N>(type_list<Ps...>{}))>::type;

  struct block_layout {
    std::array<ir::parameter, sizeof...(Ps)> parameters;
    std::uint32_t size_bytes;
  };

  static constexpr block_layout layout = [] {
    std::uint32_t offset = sizeof(ir::launch_values);
    return block_layout{{describe_parameter<Ps>(offset)...}, offset};
  }();

  /// A tuple of integral constants: where the parameters of one kind are.
  template <ir::parameter_kind Kind>
  static constexpr auto positions_of() {
    return hana::filter(
        hana::unpack(hana::range_c<std::size_t, 0, sizeof...(Ps)>, hana::make_basic_tuple),
        []<class N>(N /*position*/) { return hana::bool_c < layout.parameters[N::value].kind == Kind > ; });
  }

  template <class List, class Lambda>
  static kernel_recipe recipe(std::string_view name, const List& list, const Lambda& lambda) {
    return {outline(name, list), runner<Lambda>(std::index_sequence_for<Ps...>{}), &lambda,
            traits_of<Lambda, List>};
  }

 private:
  template <class List>
  static kernel_outline outline(std::string_view name, const List& list) {
    constexpr bool are_kernel_properties = List::template all_set<ir::declared_properties>;
    static_assert(are_kernel_properties,
                  "kerjit: a launch property belongs in launch(), not in the kernel's constructor");
    static_assert(List::template fit_rank<Index::rank>,
                  "kerjit: a declared work-group shape needs as many dimensions as the kernel's index");
    ir::declared_properties declared;
    if constexpr (are_kernel_properties) list.apply(declared);
    return {name,          Index::index_kind, Index::rank, layout.parameters.data(),
            sizeof...(Ps), layout.size_bytes, declared};
  }

  template <class Lambda, std::size_t... N>
  static void run([[maybe_unused]] const void* erased) {
    if constexpr (!std::is_same_v<Index, refused_index>) {
      Lambda lambda = *static_cast<const Lambda*>(erased);
      static_assert(std::is_void_v<decltype(lambda(std::declval<Index&>(), std::declval<Ps&>()...))>,
                    "kerjit: a kernel returns nothing; write its results to a span");
      if constexpr (requires { lambda(Index{}, parameter_traits<Ps>::declare(N)...); }) {
        // An array member is filled when it is first declared. Compilers differ in the order of a call's
        // arguments.
        (static_cast<void>(parameter_traits<Ps>::declare(N)), ...);
        lambda(Index{}, parameter_traits<Ps>::declare(N)...);
      } else {
        hana::basic_tuple<Index, Ps...> values{Index{}, parameter_traits<Ps>::declare(N)...};
        hana::unpack(values, lambda);
      }
    }
  }

  template <class Lambda, std::size_t... N>
  static consteval auto runner(std::index_sequence<N...> /*positions*/) {
    return &run<Lambda, N...>;
  }
};

template <class R, class C, bool NoExcept, class... Ps>
type_list<Ps...> parameters_of_call(R (C::*)(Ps...) const noexcept(NoExcept));
template <class R, class C, bool NoExcept, class... Ps>
type_list<Ps...> parameters_of_call(R (C::*)(Ps...) noexcept(NoExcept));

template <class Lambda>
auto parameters_of() {
  constexpr bool has_types = requires { &Lambda::operator(); };
  static_assert(has_types,
                "kerjit: a kernel or function must be a lambda that names its parameter types, without auto");
  if constexpr (has_types) {
    return decltype(parameters_of_call(&Lambda::operator())){};
  } else {
    return type_list<refused_index>{};
  }
}

/// `Metafunction<Ps...>::type`, for a lambda's parameter types.
template <template <class...> class Metafunction, class Lambda>
using from_parameters =
    typename decltype(hana::unpack(parameters_of<Lambda>(), hana::metafunction<Metafunction>))::type;

// A function, as clang++ would follow a failed assertion in a class with two more errors.
template <class Index = void, class... Ps>
auto checked_signature() {
  static_assert(index_parameter<Index>,
                "kerjit: a kernel's first parameter must be an item<N>, an nd_item<N> or a tile_item<N>");
  return hana::type_c<
      std::conditional_t<index_parameter<Index>, signature<Index, Ps...>, signature<refused_index>>>;
}

template <class... Ps>
struct signature_for : decltype(checked_signature<std::remove_cvref_t<Ps>...>()) {};

template <class Lambda>
using signature_of = from_parameters<signature_for, Lambda>;

/// Returns what the lambda does, which takes several runs if it branches or loops.
/// Throws errc::invalid, with the line, for misuse.
ir::function trace_kernel(const kernel_recipe& recipe);

}  // namespace detail
}  // namespace kerjit
