#include <kerjit/runtime/kernel.hpp>

#include <fmt/core.h>

#include <algorithm>

#include "dsl/ir/rounding.hpp"
#include "jit/passes/canonicalize.hpp"
#include "runtime/backend/messages.hpp"
#include "runtime/launch/group_size.hpp"
#include "runtime/launch/launch_checks.hpp"
#include "runtime/launch/launch_plan.hpp"

namespace kerjit {
namespace {

using runtime::device_state;
using runtime::kernel_state;

/// In groups of the given shape, or of the default one for a large range.
runtime::variant_pointer general_variant(kernel_state& kernel, device_state& device, const std::byte* block,
                                         const backend::shape* local_size = nullptr) {
  const backend::device_limits& limits = device.limits();
  const ir::metadata& metadata = kernel.metadata();
  runtime::check_declarations(metadata, limits);
  constexpr std::int64_t large = 1 << 20;
  const jit::launch_facts facts = runtime::general_facts(
      local_size != nullptr
          ? *local_size
          : runtime::shape_group({large, large, large}, limits.range_work_group_size, metadata, limits),
      limits);
  return kernel.get({device, facts, {block, metadata.argument_bytes}});
}

std::array<std::size_t, 3> in_range_order(const backend::shape& by_axis, std::uint32_t rank) {
  std::array<std::size_t, 3> sizes{};
  std::reverse_copy(by_axis.begin(), by_axis.begin() + rank, sizes.begin());
  return sizes;
}

bool has_room(const runtime::loaded_variant& variant, std::size_t local_bytes,
              const backend::device_limits& limits) {
  return local_bytes <= limits.local_memory_bytes &&
         variant.static_local_bytes + local_bytes <= limits.local_memory_bytes;
}

}  // namespace

untyped_kernel::untyped_kernel(const detail::kernel_recipe& recipe)
    : state_{new kernel_state{jit::canonicalize(detail::trace_kernel(recipe))}} {}

const std::string& untyped_kernel::name() const { return state_->metadata().name; }

kernel_info untyped_kernel::query_info(const device& on, std::byte* block) const {
  device_state& device = detail::access::state(on)->current();
  const runtime::variant_pointer variant = general_variant(*state_, device, block);
  const ir::metadata& metadata = variant->metadata();
  const ir::declared_properties& declared = metadata.declared;
  const jit::resource_usage& usage = variant->artifact->usage;
  const std::size_t items =
      std::min(runtime::declared_group_limit(declared, device.limits()), variant->max_work_group_size);
  const std::size_t width = ir::sub_group_size(metadata);
  return {.compile_sub_group_size = declared.sub_group_size,
          .compile_work_group_size = in_range_order(declared.work_group_size, metadata.rank),
          .compile_max_work_group_size = in_range_order(declared.max_work_group_size, metadata.rank),
          .compile_max_linear_work_group_size = declared.max_linear_work_group_size,
          .max_work_group_size = items,
          .sub_group_size = width,
          .max_sub_groups = ir::divide_up(items, width),
          .local_memory_bytes = variant->static_local_bytes,
          .private_memory_bytes = device.has().register_counts ? usage.stack_bytes : metadata.private_bytes,
          .registers = usage.registers,
          .spill_bytes = usage.spill_bytes};
}

std::size_t untyped_kernel::query_group_size(const device& on, std::size_t local_bytes,
                                             std::byte* block) const {
  device_state& device = detail::access::state(on)->current();
  const runtime::variant_pointer variant = general_variant(*state_, device, block);
  if (!has_room(*variant, local_bytes, device.limits())) return 0;
  return runtime::preferred_group_size(*variant, static_cast<std::uint32_t>(local_bytes), device.limits());
}

std::size_t untyped_kernel::query_groups(const device& on, const std::array<std::int64_t, 3>& local_size,
                                         std::size_t local_bytes, std::byte* block) const {
  device_state& device = detail::access::state(on)->current();
  if (std::ranges::min(local_size) < 1) {
    throw runtime::kernel_error(errc::invalid, state_->metadata(),
                                "max_work_groups needs a work-group of at least one item, not " +
                                    runtime::describe(local_size, state_->metadata().rank));
  }
  const auto allows_group = [&](const ir::metadata& metadata) {
    try {
      runtime::check_group(metadata, local_size, device.limits());
      return true;
    } catch (const error&) {
      return false;
    }
  };
  if (!device.limits().root_sync || !allows_group(state_->metadata())) return 0;
  const backend::shape shape = backend::narrow(local_size);
  const runtime::variant_pointer variant = general_variant(*state_, device, block, &shape);
  if (!allows_group(variant->metadata()) || !has_room(*variant, local_bytes, device.limits()) ||
      backend::product(shape) > variant->max_work_group_size) {
    return 0;
  }
  return variant->code->max_resident_groups(shape, {}, static_cast<std::uint32_t>(local_bytes));
}

void detail::refuse_integer(const untyped_kernel& k, std::size_t parameter, long double value) {
  throw runtime::kernel_error(
      errc::kernel_argument, access::state(k)->metadata(),
      fmt::format("argument {} is {:.0f}, which its parameter's type cannot hold", parameter + 1, value));
}

}  // namespace kerjit
