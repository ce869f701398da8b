#include "runtime/backend/messages.hpp"

#include <fmt/core.h>

#include "support/words.hpp"

namespace kerjit::runtime {

std::string describe(const backend::extents& by_axis, std::uint32_t rank) {
  std::string text = "{";
  while (rank-- > 0) text += std::to_string(by_axis[rank]) + (rank > 0 ? ", " : "}");
  return text;
}

std::string describe_fault(const ir::fault_record& fault, const jit::artifact* culprit) {
  const bool is_composed = fault.message == composed_message;
  if (culprit == nullptr || (!is_composed && fault.message >= culprit->messages.size()))
    return "a kernel failed while running";
  std::string message =
      is_composed ? reinterpret_cast<const char*>(fault.values[0]) : culprit->messages[fault.message];
  for (const std::int64_t value : fault.values) {
    if (const auto at = message.find('\v'); at != std::string::npos)
      message.replace(at, 1, std::to_string(value));
  }
  return fmt::format("kernel {}, work-item {}: {}", support::quote(culprit->metadata.name),
                     describe(fault.global_id, culprit->metadata.rank), message);
}

}  // namespace kerjit::runtime
