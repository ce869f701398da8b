#include "jit/checks/checks.hpp"

#include <fmt/core.h>
#include <kerjit/error.hpp>

#include <algorithm>
#include <array>

#include "dsl/ir/print.hpp"
#include "support/words.hpp"

namespace kerjit::jit::checks {
namespace {

/// By bit.
constexpr auto kind_names = std::to_array<std::string_view>(
    {"bounds", "alignment", "arithmetic", "groups", "races", "unwritten", "promises"});

std::uint32_t named(std::string_view name) {
  if (name == "all") return all;
  const auto* const found = std::ranges::find(kind_names, name);
  if (found != kind_names.end()) return 1U << static_cast<unsigned>(found - kind_names.begin());
  throw error{errc::invalid,
              fmt::format("{} is not on, off or one of these checks: {}", ir::quote(name), describe(all))};
}

}  // namespace

std::uint32_t parse(std::string_view names) {
  std::uint32_t wanted = 0;
  std::uint32_t left_out = 0;
  for (const std::string& word : split(names, ", ")) {
    if (word.starts_with("no-")) {
      left_out |= named(word.substr(3));
    } else {
      wanted |= named(word);
    }
  }
  return (wanted == 0 ? all : wanted) & ~left_out;
}

std::string describe(std::uint32_t kinds) {
  std::string text;
  for (std::size_t bit = 0; bit < kind_names.size(); ++bit) {
    if ((kinds >> bit & 1U) != 0) text += fmt::format("{}{}", text.empty() ? "" : ", ", kind_names.at(bit));
  }
  return text.empty() ? "off" : text;
}

}  // namespace kerjit::jit::checks
