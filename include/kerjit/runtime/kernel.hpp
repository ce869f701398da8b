// Kernels: traced once, then compiled for each device and variant when first needed.
#pragma once

#include <kerjit/dsl/properties.hpp>
#include <kerjit/dsl/signature.hpp>
#include <kerjit/runtime/arguments.hpp>
#include <kerjit/runtime/device.hpp>
#include <kerjit/runtime/range.hpp>
#include <kerjit/runtime/shared.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace kerjit {

/// What a kernel declares, and what its most general variant needs on one device.
struct kernel_info {
  /// 0 when not declared. Shapes are in the order of the launch's range, and 0 past its rank.
  std::size_t compile_sub_group_size = 0;
  std::array<std::size_t, 3> compile_work_group_size{};
  std::array<std::size_t, 3> compile_max_work_group_size{};
  std::size_t compile_max_linear_work_group_size = 0;

  std::size_t max_work_group_size = 0;  ///< What the device, the registers and the declarations allow.
  std::size_t sub_group_size = 0;
  std::size_t max_sub_groups = 0;
  std::size_t local_memory_bytes = 0;    ///< Static work-group memory.
  std::size_t private_memory_bytes = 0;  ///< Per item: on CUDA, what does not fit in registers.
  std::size_t registers = 0;             ///< 0 on the CPU.
  std::size_t spill_bytes = 0;
};

/// A kernel whose parameters are known only at run time. Copyable and thread-safe.
class untyped_kernel {
 public:
  /// Traces it, which needs no device. Throws errc::invalid, with the line, for misuse of the language.
  explicit untyped_kernel(const detail::kernel_recipe& recipe);

  [[nodiscard]] const std::string& name() const;

 protected:
  /// `block` is an argument block in which only the constants are set.
  kernel_info query_info(const device& on, std::byte* block) const;
  std::size_t query_group_size(const device& on, std::size_t local_bytes, std::byte* block) const;
  std::size_t query_groups(const device& on, const std::array<std::int64_t, 3>& local_size,
                           std::size_t local_bytes, std::byte* block) const;

 private:
  friend detail::access;
  detail::shared<runtime::kernel_state> state_;
};

template <class Signature>
class kernel;

/// `kernel k{"name", [properties{...},] lambda}`. To name its type: `kernel<void(item<1>, span<float>)>`.
///
/// Each query compiles the kernel if need be, and takes the values of its `constant` parameters last.
/// `local_bytes` counts scratch and local_span arguments.
template <class Index, class... Ps>
class kernel<void(Index, Ps...)> : public untyped_kernel {
  using signature = detail::signature<Index, Ps...>;

 public:
  template <class Lambda>
  kernel(std::string_view label, const Lambda& lambda)
      : untyped_kernel{signature::recipe(label, properties<>{}, lambda)} {}

  template <class Lambda, class... Properties>
  kernel(std::string_view label, const properties<Properties...>& list, const Lambda& lambda)
      : untyped_kernel{signature::recipe(label, list, lambda)} {}

  kernel_info info(const device& on, const auto&... constants) const {
    return query_info(on, detail::pack_constants<signature>(*this, constants...).bytes.data());
  }

  /// The items per work-group that a large range gets, from the kernel's occupancy; 0 if it cannot run.
  std::size_t suggested_work_group_size(const device& on, std::size_t local_bytes,
                                        const auto&... constants) const {
    return query_group_size(on, local_bytes,
                            detail::pack_constants<signature>(*this, constants...).bytes.data());
  }
  std::size_t suggested_work_group_size(const device& on) const { return suggested_work_group_size(on, 0); }

  /// The most work-groups of this shape in a launch with `use_root_sync`; 0 if not even one can run.
  std::size_t max_work_groups(const device& on, range<Index::rank> local_size, std::size_t local_bytes,
                              const auto&... constants) const {
    return query_groups(on, local_size.by_axis(), local_bytes,
                        detail::pack_constants<signature>(*this, constants...).bytes.data());
  }
  std::size_t max_work_groups(const device& on, range<Index::rank> local_size) const {
    return max_work_groups(on, local_size, 0);
  }
};

template <class Lambda>
kernel(std::string_view, const Lambda&) -> kernel<typename detail::signature_of<Lambda>::prototype>;
template <class Lambda, class... Properties>
kernel(std::string_view, const properties<Properties...>&, const Lambda&)
    -> kernel<typename detail::signature_of<Lambda>::prototype>;

}  // namespace kerjit
