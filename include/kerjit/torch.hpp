// PyTorch's tensors as views, and its current stream as a queue, for writing custom operators. Optional:
// <kerjit/kerjit.hpp> does not include it. It needs PyTorch 2.11 or later, and none of CUDA's headers.
#pragma once

#include <kerjit/kerjit.hpp>

#include <ATen/MemoryOverlap.h>
#include <ATen/core/TensorBase.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <c10/util/SmallVector.h>
#include <c10/util/StringUtil.h>

#include <algorithm>
#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <unordered_map>

namespace kerjit {
namespace detail {

template <class T>
constexpr c10::ScalarType torch_type() {
  if constexpr (std::is_same_v<T, half>) {
    return c10::kHalf;
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    return c10::kBFloat16;
  } else if constexpr (std::is_same_v<T, float8_e4m3>) {
    return c10::kFloat8_e4m3fn;
  } else if constexpr (std::is_same_v<T, float8_e5m2>) {
    return c10::kFloat8_e5m2;
  } else if constexpr (std::is_same_v<T, tfloat32>) {
    return c10::kFloat;
  } else if constexpr (is_complex<T>) {
    return c10::CppTypeToScalarType<c10::complex<typename T::value_type>>::value;
  } else {
    static_assert(
        requires { c10::CppTypeToScalarType<T>::value; }, "kerjit: PyTorch has no dtype for this type");
    return c10::CppTypeToScalarType<T>::value;
  }
}

[[noreturn, gnu::cold]] void refuse_torch_tensor(std::string_view name, const auto&... problem) {
  throw error{errc::invalid, c10::str("cannot take ", name, ": ", problem...)};
}

inline c10::Stream current_torch_stream(c10::Device on) {
  if (!on.is_cpu() && !on.is_cuda()) {
    throw error{errc::feature_not_supported,
                c10::str("kerjit runs on PyTorch's devices cpu and cuda, and not on ", on)};
  }
  return c10::impl::VirtualGuardImpl{on.type()}.getStream(on);
}

inline queue queue_of(c10::Stream stream) {
  // Threads that shared a queue would wait for each other's work on the CPU, and catch each other's faults.
  thread_local std::unordered_map<c10::Stream, queue> known;
  if (const auto found = known.find(stream); found != known.end()) return found->second;
  if (stream.device().is_cpu()) return known.try_emplace(stream, device{"cpu"}).first->second;

  auto* const handle = static_cast<CUstream_st*>(stream.native_handle());
  queue adopted{device{stream.device().str()}, handle};
  // PyTorch never destroys its own streams. One that it only wraps, whose id is its handle, may go at any
  // time.
  const bool is_external = handle != nullptr && stream.id() == reinterpret_cast<c10::StreamId>(handle);
  if (!is_external) known.emplace(stream, adopted);
  return adopted;
}

}  // namespace detail

/// The dtype of a tensor whose elements are `T`. For `tfloat32` it is that of `float`.
template <class T>
inline constexpr c10::ScalarType torch_dtype = detail::torch_type<std::remove_const_t<T>>();

/// The queue that `with_torch_queue` lends to its function. Only that thread may call `view_of`.
class torch_queue : public queue {
 public:
  torch_queue(const torch_queue&) = delete;
  torch_queue& operator=(const torch_queue&) = delete;
  ~torch_queue() = default;

  /// The tensor's own memory, with any strides. The view is valid until `with_torch_queue` returns, even if
  /// the tensor is a temporary. Throws errc::invalid, with `name`, if the tensor's device, dtype, layout or
  /// rank does not fit, or if it is expanded and `T` is not const.
  template <class T, std::size_t Rank>
  [[nodiscard]] strided_view<T, Rank> view_of(const at::TensorBase& tensor,
                                              std::string_view name = "a tensor") {
    const view<T> memory = borrow<T>(tensor, name);
    if (std::cmp_not_equal(tensor.dim(), Rank))
      detail::refuse_torch_tensor(name, "its shape is ", tensor.sizes(), ", but the view has ", Rank,
                                  " dimensions");
    std::array<std::int64_t, Rank> extents{};
    std::array<std::int64_t, Rank> strides{};
    std::ranges::copy(tensor.sizes(), extents.begin());
    std::ranges::copy(tensor.strides(), strides.begin());
    return {memory, extents, strides};
  }

  /// Likewise for a contiguous tensor of any rank.
  template <class T>
  [[nodiscard]] view<T> view_of(const at::TensorBase& tensor, std::string_view name = "a tensor") {
    const view<T> memory = borrow<T>(tensor, name);
    if (!tensor.is_contiguous())
      detail::refuse_torch_tensor(name, "it is not contiguous, so it needs view_of<T, Rank>");
    return memory.subspan(0, static_cast<std::size_t>(tensor.numel()));
  }

 private:
  template <std::invocable<torch_queue&> Body>
  friend void with_torch_queue(c10::Device on, Body&& body);

  explicit torch_queue(c10::Stream stream) : queue{detail::queue_of(stream)}, device_{stream.device()} {}

  void check(const at::TensorBase& tensor, std::string_view name, c10::ScalarType wanted) const {
    using detail::refuse_torch_tensor;
    if (!tensor.defined()) refuse_torch_tensor(name, "it is undefined");
    if (tensor.device() != device_)
      refuse_torch_tensor(name, "it is on ", tensor.device(), ", but the queue is on ", device_);
    if (tensor.scalar_type() != wanted) {
      refuse_torch_tensor(name, "its dtype is ", c10::getDtypeNames(tensor.scalar_type()).first,
                          ", but the view's is ", c10::getDtypeNames(wanted).first);
    }
    if (tensor.layout() != c10::kStrided || tensor.is_nested())
      refuse_torch_tensor(name, "it is sparse or nested, or otherwise has no strides");
    if (tensor.is_conj() || tensor.is_neg())
      refuse_torch_tensor(name, "its memory does not hold its values; call resolve_conj() and resolve_neg()");
  }

  /// From the tensor's first element to the end of its storage, which may have been resized under it.
  template <class T>
  view<T> borrow(const at::TensorBase& tensor, std::string_view name) {
    check(tensor, name, torch_dtype<T>);
    const c10::Storage& storage = borrowed_.emplace_back(tensor.storage());
    const std::int64_t count = std::max<std::int64_t>(
        static_cast<std::int64_t>(storage.nbytes() / sizeof(T)) - tensor.storage_offset(), 0);
    if constexpr (std::is_const_v<T>) {
      return {static_cast<T*>(tensor.const_data_ptr()), count};
    } else {
      if (at::has_internal_overlap(tensor) == at::MemOverlap::Yes)
        detail::refuse_torch_tensor(name,
                                    "several of its elements are in one place, so the view must be const");
      // Autograd then refuses to use the values that it saved of this tensor before.
      tensor.unsafeGetTensorImpl()->bump_version();
      // This gives a tensor that is copied on write its own memory.
      return {static_cast<T*>(tensor.mutable_data_ptr()), count};
    }
  }

  /// PyTorch takes a result on the CPU to be ready, and frees its memory at once.
  void finish() {
    if (device_.is_cpu()) wait();
  }

  c10::Device device_;
  c10::SmallVector<c10::Storage, 8> borrowed_;
};

/// Calls `body(q)`, whose work then counts as one of PyTorch's operators on that device. On a GPU, `q` is
/// PyTorch's current stream, which may be captured, and nothing waits. On the CPU this waits for the work,
/// even if `body` throws, and throws as `queue::wait` does. Thread-safe. Throws errc::feature_not_supported
/// for any other device.
template <std::invocable<torch_queue&> Body>
void with_torch_queue(c10::Device on, Body&& body) {
  torch_queue q{detail::current_torch_stream(on)};
  try {
    std::forward<Body>(body)(q);
  } catch (...) {
    // A fault of the work came before whatever `body` threw, and so takes its place.
    q.finish();
    throw;
  }
  q.finish();
}

}  // namespace kerjit
