// Eigen's fixed-size types in kernels. Optional: <kerjit/kerjit.hpp> does not include it.
//
// A var is a scalar for Eigen, so `Eigen::Matrix<var<float>, 3, 3>` is a local of a kernel. And a Matrix, an
// Array or a Quaternion of host numbers is a described struct, whose var is that type over var.
#pragma once

#include <kerjit/dsl.hpp>

// Distributions keep it in a folder of its own.
#if __has_include(<Eigen/Core>)
#include <Eigen/Core>
#else
#include <eigen3/Eigen/Core>
#endif

#include <cstddef>
#include <type_traits>

/// Its limits are the host type's.
template <kerjit::scalar T>
struct Eigen::NumTraits<kerjit::var<T>> : Eigen::NumTraits<T> {
  using Real = kerjit::var<T>;
  using NonInteger = kerjit::var<typename NumTraits<T>::NonInteger>;
  using Nested = kerjit::var<T>;
  using Literal = kerjit::var<T>;
  enum { RequireInitialization = 1 };
};

// A matrix of host numbers mixes with one of their var.
template <kerjit::scalar T, class Op>
struct Eigen::ScalarBinaryOpTraits<kerjit::var<T>, T, Op> {
  using ReturnType = kerjit::var<T>;
};
template <kerjit::scalar T, class Op>
struct Eigen::ScalarBinaryOpTraits<T, kerjit::var<T>, Op> {
  using ReturnType = kerjit::var<T>;
};

namespace kerjit::detail {

/// For Eigen's types whose bytes are just their coefficients, how many those are.
template <class S>
inline constexpr int eigen_size = 0;
template <class T, int Rows, int Columns, int Options>
inline constexpr int eigen_size<Eigen::Matrix<T, Rows, Columns, Options, Rows, Columns>> =
    Rows > 0 ? Rows* Columns : 0;
template <class T, int Rows, int Columns, int Options>
inline constexpr int eigen_size<Eigen::Array<T, Rows, Columns, Options, Rows, Columns>> =
    Rows > 0 ? Rows* Columns : 0;
template <class T, int Options>
inline constexpr int eigen_size<Eigen::Quaternion<T, Options>> = 4;

template <class S>
concept eigen_value = eigen_size<S> > 0 && scalar_operand<typename S::Scalar>;

/// Stands for the one member of such a type, which is private.
template <class S>
struct eigen_coefficients {
  using type = typename S::Scalar[eigen_size<S>];
  using traced_type = var<typename S::Scalar>[eigen_size<S>];
  static constexpr std::size_t offset = 0;

  static constexpr auto name() { return hana::string_c<'d', 'a', 't', 'a'>; }

  template <class Whole>
  auto& operator()(Whole&& whole) const {
    if constexpr (requires { whole.coeffs(); }) {
      return array_at(whole.coeffs().data());
    } else {
      return array_at(whole.data());
    }
  }

 private:
  template <class T>
  static auto& array_at(T* first) {
    return *reinterpret_cast<T(*)[eigen_size<S>]>(first);
  }
};

}  // namespace kerjit::detail

template <kerjit::detail::eigen_value S>
auto kj_host_of(kj_struct_tag<S> tag) -> decltype(kerjit::detail::rebound<kerjit::detail::host>(tag));

template <kerjit::detail::eigen_value S>
  requires kerjit::scalar<typename S::Scalar>
auto kj_describe_struct(kj_struct_tag<S> tag)
    -> kerjit::detail::description<typename decltype(kerjit::detail::rebound<kerjit::var>(tag))::type,
                                   kerjit::detail::eigen_coefficients<S>>;

// Eigen's own test the length with a plain `if`. A member can be replaced only for one whole type at a time.
#define KJ_EIGEN_NORMALIZE(T, Size)                                                         \
  template <>                                                                               \
  inline void Eigen::MatrixBase<Eigen::Matrix<kerjit::var<T>, Size, 1>>::normalize() {      \
    const kerjit::var<T> square = squaredNorm();                                            \
    derived() /= kerjit::where(square > 0, kerjit::sqrt(square), 1);                        \
  }                                                                                         \
  template <>                                                                               \
  inline auto Eigen::MatrixBase<Eigen::Matrix<kerjit::var<T>, Size, 1>>::normalized() const \
      -> const PlainObject {                                                                \
    PlainObject unit = derived();                                                           \
    unit.normalize();                                                                       \
    return unit;                                                                            \
  }
// clang-format off
KJ_EIGEN_NORMALIZE(float, 2) KJ_EIGEN_NORMALIZE(float, 3) KJ_EIGEN_NORMALIZE(float, 4)
KJ_EIGEN_NORMALIZE(double, 2) KJ_EIGEN_NORMALIZE(double, 3) KJ_EIGEN_NORMALIZE(double, 4)
#undef KJ_EIGEN_NORMALIZE
    // clang-format on
