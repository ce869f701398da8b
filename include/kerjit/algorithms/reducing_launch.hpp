// The launch of a kernel that has reducers.
#pragma once

#include <kerjit/algorithms/reduce.hpp>
#include <kerjit/dsl/reducer.hpp>

#include <array>
#include <cstddef>
#include <type_traits>

namespace kerjit {
namespace detail {

/// One reducer's argument, and what needs its types.
struct reducer_result {
  std::size_t parameter;
  view<std::byte> to;
  void (*clear)(queue& q, const view<std::byte>& partials);
  void (*finish)(queue& q, const view<std::byte>& to, const view<std::byte>& partials);
};

/// As `queue::launch_untyped`, but it fills in the reducers' arguments, which are zeros, and finishes them.
void launch_and_reduce(queue& q, const untyped_kernel& k, launch_options options, list<std::byte> block,
                       list<counted*> owners, list<const reducer_result> results);

/// Throws errc::kernel_argument.
[[noreturn]] void refuse_result_size(const untyped_kernel& k, std::size_t parameter, std::size_t size);

template <class To, class From>
view<To> retyped(const view<From>& memory) {
  return access::make<view<To>>(access::state(memory), reinterpret_cast<To*>(access::address(memory)),
                                memory.size_bytes() / sizeof(To));
}

template <class T, class Op>
void clear_partials(queue& q, const view<std::byte>& partials) {
  q.fill(retyped<partial_of<T, Op>>(partials), first_partial<T, Op>());
}

template <class T, class Op>
void finish_partials(queue& q, const view<std::byte>& to, const view<std::byte>& partials) {
  q.reduce_into(retyped<T>(to), retyped<partial_of<T, Op>>(partials), Op{});
}

template <class T, class Op, class A>
reducer_result result_for(const argument_slot& slot, reducer<T, Op>* /*type*/, const A& argument) {
  static_assert(view_of<A, T>, "kerjit: a reducer<T, Op> parameter takes a buffer or a view of one T");
  if constexpr (view_of<A, T>) {
    if (argument.size() != 1) refuse_result_size(slot.k, slot.parameter, argument.size());
    return {slot.parameter, retyped<std::byte, T>(argument), &clear_partials<T, Op>, &finish_partials<T, Op>};
  } else {
    return {};
  }
}

}  // namespace detail

template <class Index, class... Ps, class... As>
void queue::launch_reducing(const kernel<void(Index, Ps...)>& k, const launch_options& options,
                            const As&... arguments) {
  detail::argument_block<detail::signature<Index, Ps...>> block;
  std::array<detail::reducer_result, (std::size_t{detail::reducer_parameter<Ps>} + ...)> results{};
  std::size_t parameters = 0;
  auto next = results.begin();
  const auto pack = [&]<class P>(P* type, const auto& argument) {
    const detail::argument_slot slot = block.slot(k, parameters++);
    if constexpr (detail::reducer_parameter<P>) {
      *next++ = detail::result_for(slot, type, argument);
    } else {
      detail::pack_argument<P>(slot, argument);
    }
  };
  (pack(static_cast<Ps*>(nullptr), arguments), ...);
  detail::launch_and_reduce(*this, k, options, {block.bytes.data(), block.bytes.size()},
                            {block.owners.data(), block.owners.size()}, {results.data(), results.size()});
}

}  // namespace kerjit
