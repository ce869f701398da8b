#include "jit/checks/checks.hpp"

#include <fmt/core.h>

namespace kerjit::jit::checks {

std::string describe(std::uint32_t kinds) {
  std::string text;
  for (std::size_t bit = 0; bit < kind_names.size(); ++bit) {
    if ((kinds >> bit & 1U) != 0) text += fmt::format("{}{}", text.empty() ? "" : ", ", kind_names.at(bit));
  }
  return text.empty() ? "off" : text;
}

}  // namespace kerjit::jit::checks
