#include "dsl/ir/metadata.hpp"

#include <algorithm>

namespace kerjit::ir {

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

}  // namespace kerjit::ir
