#include "dsl/ir/metadata.hpp"

#include <algorithm>
#include <cstring>

#include "dsl/ir/limits.hpp"

namespace kerjit::ir {

std::uint32_t declared_items(const declared_properties& declared) {
  const auto capped = [](std::uint32_t items) { return std::min(items, limits::work_group_items); };
  std::uint32_t most = capped(declared.max_linear_work_group_size);
  for (const auto& shape : {declared.work_group_size, declared.max_work_group_size}) {
    const std::uint32_t items = capped(capped(shape[0]) * capped(shape[1]) * capped(shape[2]));
    if (items != 0 && (most == 0 || items < most)) most = items;
  }
  return most;
}

std::uint64_t integer_argument::bits_in(std::span<const std::byte> arguments) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, arguments.data() + offset, std::min<std::size_t>(size_bytes, sizeof bits));
  return bits;
}

bool is_brief(const metadata& kernel, std::span<const std::byte> arguments) {
  const auto is_within_limit = [&](const integer_argument& each) {
    const std::uint64_t bits = each.bits_in(arguments);
    return bits >= 1 && bits <= kernel.brevity.limit;
  };
  return kernel.brevity.limit != 0 && std::ranges::all_of(kernel.brevity.arguments, is_within_limit);
}

const parameter* parameter_around(const metadata& kernel, std::uint64_t offset) {
  const auto next = std::ranges::upper_bound(kernel.parameters, offset, {}, &parameter::offset);
  if (next == kernel.parameters.begin()) return nullptr;
  const parameter& last = *std::prev(next);
  return offset - last.offset < last.size_bytes ? &last : nullptr;
}

const parameter* parameter_at(const metadata& kernel, std::uint64_t offset) {
  const parameter* around = parameter_around(kernel, offset);
  return around != nullptr && around->offset == offset ? around : nullptr;
}

std::size_t most_tensor_maps(const metadata& kernel) {
  // One's room goes to their alignment and to the counter's number.
  constexpr std::size_t map_bytes = 128;
  return std::max<std::size_t>((limits::argument_bytes - kernel.argument_bytes) / map_bytes, 1) - 1;
}

}  // namespace kerjit::ir
