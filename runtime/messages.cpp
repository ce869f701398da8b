#include "runtime/messages.hpp"

#include <fmt/core.h>

namespace kerjit::runtime {
namespace {

std::string label(const ir::metadata& kernel) {
  std::string text = "kernel '";
  for (const char c : kernel.name) {
    const auto byte = static_cast<unsigned char>(c);
    text += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string{c};
  }
  return text + "'";
}

}  // namespace

error kernel_error(errc code, const ir::metadata& kernel, std::string_view problem) {
  return {code, fmt::format("{}: {}", label(kernel), problem)};
}

std::string describe(const backend::extents& by_axis, std::uint32_t rank) {
  std::string text = "{";
  while (rank-- > 0) text += std::to_string(by_axis[rank]) + (rank > 0 ? ", " : "}");
  return text;
}

std::string describe_fault(const ir::fault_record& fault, const jit::artifact* culprit) {
  if (culprit == nullptr || fault.message >= culprit->messages.size()) return "a kernel failed while running";
  std::string message = culprit->messages[fault.message];
  for (const std::int64_t value : fault.values) {
    if (const auto at = message.find("{}"); at != std::string::npos)
      message.replace(at, 2, std::to_string(value));
  }
  return fmt::format("{}, work-item {}: {}", label(culprit->metadata),
                     describe(fault.global_id, culprit->metadata.rank), message);
}

}  // namespace kerjit::runtime
