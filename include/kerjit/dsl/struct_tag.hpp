// How the library finds out that KJ_STRUCT or one of its kin has described a type.
#pragma once

#include <type_traits>

/// In the global namespace, so that argument-dependent look-up finds a KJ_STRUCT there as well as in the
/// struct's own namespace.
template <class T>
struct kj_struct_tag {
  using type = T;
};

namespace kerjit {

template <class T>
concept described_struct = std::is_class_v<T> && requires { kj_describe_struct(kj_struct_tag<T>{}); };

/// A type whose bytes can be copied to a device. A description vouches for one that only looks as if they
/// could not, as Eigen's matrices do.
template <class T>
concept device_copyable = std::is_trivially_copyable_v<T> || described_struct<std::remove_cv_t<T>>;

}  // namespace kerjit
