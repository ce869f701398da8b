// What people who come from CUDA or plain C++ are likely to write, declared only to tell them what to write
// instead.
#pragma once

#include <kerjit/dsl/pointer.hpp>

#include <type_traits>

namespace kerjit {

#define KJ_HOST_ASSIGNMENT(symbol)                                                                         \
  template <detail::host_number A, traced_scalar B>                                                        \
  KJ_MISTAKE("a plain variable cannot hold a traced value; declare it as a var, as in var<float> sum = 0") \
  A& operator symbol(A&, const B&);
// clang-format off
KJ_HOST_ASSIGNMENT(+=) KJ_HOST_ASSIGNMENT(-=) KJ_HOST_ASSIGNMENT(*=) KJ_HOST_ASSIGNMENT(/=) KJ_HOST_ASSIGNMENT(%=)
KJ_HOST_ASSIGNMENT(&=) KJ_HOST_ASSIGNMENT(|=) KJ_HOST_ASSIGNMENT(^=) KJ_HOST_ASSIGNMENT(<<=) KJ_HOST_ASSIGNMENT(>>=)
// clang-format on
#undef KJ_HOST_ASSIGNMENT

/// A function of CUDA's or C's, which argument-dependent look-up finds here when it is given a traced value.
/// A function of the user's with the same name is preferred.
#define KJ_FOREIGN_FUNCTION(name, mend) \
  template <class... Vs>                \
    requires(traced<Vs> || ...)         \
  KJ_MISTAKE("write " mend)             \
  var<int> name(const Vs&...);

    KJ_FOREIGN_FUNCTION(printf, "print(\"{}\\n\", x)") KJ_FOREIGN_FUNCTION(atomicAdd,
                                                                           "atomic_ref{a[i]}.fetch_add(x)")
        KJ_FOREIGN_FUNCTION(atomicSub, "atomic_ref{a[i]}.fetch_sub(x)") KJ_FOREIGN_FUNCTION(
            atomicMin, "atomic_ref{a[i]}.fetch_min(x)") KJ_FOREIGN_FUNCTION(atomicMax,
                                                                            "atomic_ref{a[i]}.fetch_max(x)")
            KJ_FOREIGN_FUNCTION(atomicExch, "atomic_ref{a[i]}.exchange(x)") KJ_FOREIGN_FUNCTION(
                atomicCAS, "atomic_ref{a[i]}.compare_exchange_strong(expected, x)")
                KJ_FOREIGN_FUNCTION(__shfl_sync, "select_from_group(it.get_sub_group(), x, lane)")
                    KJ_FOREIGN_FUNCTION(__shfl_down_sync, "shift_group_left(it.get_sub_group(), x, delta)")
                        KJ_FOREIGN_FUNCTION(__shfl_up_sync, "shift_group_right(it.get_sub_group(), x, delta)")
                            KJ_FOREIGN_FUNCTION(__shfl_xor_sync,
                                                "permute_group_by_xor(it.get_sub_group(), x, mask)")
                                KJ_FOREIGN_FUNCTION(__ballot_sync, "group_ballot(it.get_sub_group(), test)")
                                    KJ_FOREIGN_FUNCTION(__half2float, "cast<float>(x)")
                                        KJ_FOREIGN_FUNCTION(__float2half, "cast<half>(x)")
                                            KJ_FOREIGN_FUNCTION(__expf, "fast::exp(x)")
                                                KJ_FOREIGN_FUNCTION(__logf, "fast::log(x)")
#undef KJ_FOREIGN_FUNCTION

}  // namespace kerjit
