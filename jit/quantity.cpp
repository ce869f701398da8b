#include "jit/quantity.hpp"

#include <fmt/core.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "dsl/ir/print.hpp"
#include "jit/words.hpp"

namespace kerjit::jit {
namespace {

struct unit {
  std::string_view spellings;  ///< Each between two bars.
  double factor;
};

constexpr auto size_units = std::to_array<unit>({{"||b|byte|bytes|", 1},
                                                 {"|kb|kilobyte|kilobytes|", 1e3},
                                                 {"|mb|megabyte|megabytes|", 1e6},
                                                 {"|gb|gigabyte|gigabytes|", 1e9},
                                                 {"|tb|terabyte|terabytes|", 1e12},
                                                 {"|k|ki|kib|", 0x1p10},
                                                 {"|m|mi|mib|", 0x1p20},
                                                 {"|g|gi|gib|", 0x1p30},
                                                 {"|t|ti|tib|", 0x1p40}});

constexpr double day_seconds = 86'400;
constexpr auto age_units = std::to_array<unit>({{"|s|sec|secs|second|seconds|", 1},
                                                {"|m|min|mins|minute|minutes|", 60},
                                                {"|h|hr|hrs|hour|hours|", 3600},
                                                {"|d|day|days|", day_seconds},
                                                {"|w|wk|wks|week|weeks|", 7 * day_seconds},
                                                {"|mo|month|months|", 30 * day_seconds},
                                                {"|y|yr|yrs|year|years|", 365 * day_seconds}});

/// Removes from `text`, and returns, its leading characters that are in `set`.
std::string_view take_while(std::string_view& text, std::string_view set) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(set));
  text.remove_prefix(taken.size());
  return taken;
}

/// Removes a number and its unit from `text`.
std::optional<double> take_term(std::string_view& text, std::span<const unit> units) {
  double number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure != std::errc{} || !(number >= 0)) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  take_while(text, " ");
  const std::string word = fmt::format("|{}|", take_while(text, "abcdefghijklmnopqrstuvwxyz"));
  take_while(text, " ");
  for (const unit& candidate : units) {
    if (candidate.spellings.find(word) != std::string_view::npos) return number * candidate.factor;
  }
  return std::nullopt;
}

[[noreturn]] void refuse(std::string_view text, std::string_view expected) {
  const bool has_comma = text.find(',') != std::string_view::npos;
  throw error{errc::invalid, fmt::format("{} is not {}{}", ir::quote(text), expected,
                                         has_comma ? "; write fractions with a point, and no commas" : "")};
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  const std::string lower = normalized(text);
  std::string_view rest = lower;
  const std::optional<double> bytes = take_term(rest, size_units);
  if (!bytes || !rest.empty() || *bytes >= 0x1p63) refuse(text, "a size such as 500MB, 2 GiB or 1.5G");
  if (*bytes != std::floor(*bytes) && *bytes < 1000) refuse(text, "a whole number of bytes; add a unit");
  return static_cast<std::uint64_t>(std::round(*bytes));
}

std::chrono::seconds parse_age(std::string_view text) {
  constexpr double longest = 200 * 365 * day_seconds;  // The clock's nanoseconds cover 292 years.
  const std::string lower = normalized(text);
  std::string_view rest = lower;
  double seconds = 0;
  for (bool more = true; more; more = !rest.empty()) {
    const std::optional<double> term = take_term(rest, age_units);
    if (!term) refuse(text, "an age such as 30d, 12 hours or 1h30m");
    seconds += *term;
  }
  return std::chrono::seconds{std::llround(std::min(seconds, longest))};
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::string_view prefixes = "KMGT";
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t prefix = 0;
  for (; amount >= 1023.95 && prefix + 1 < prefixes.size(); ++prefix) amount /= 1024;
  return fmt::format("{:.1f} {}iB", amount, prefixes[prefix]);
}

}  // namespace kerjit::jit
