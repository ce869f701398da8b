#include "support/quantity.hpp"

#include <fmt/core.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "support/words.hpp"

namespace kerjit::support {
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

struct term {
  double number;
  std::string_view spelling;
  double factor;
};

/// Removes a number and its unit from `text`.
std::optional<term> take_term(std::string_view& text, std::span<const unit> units) {
  double number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure != std::errc{} || !(number >= 0)) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  take_while(text, " ");
  const std::string_view spelling = take_while(text, "abcdefghijklmnopqrstuvwxyz");
  take_while(text, " ");
  for (const unit& candidate : units) {
    if (candidate.spellings.find(fmt::format("|{}|", spelling)) != std::string_view::npos)
      return term{number, spelling, candidate.factor};
  }
  return std::nullopt;
}

/// A bare "m" is minutes after weeks, days or hours, or if it is small and nothing longer stands beside it.
bool may_mean_months(std::span<const term> terms, bool has_capital_m) {
  const auto m = std::ranges::find(terms, "m", &term::spelling);
  if (m == terms.end()) return false;
  const auto is_longer = [&](const term& other) { return other.factor > m->factor; };
  if (std::any_of(m, terms.end(), is_longer)) return true;
  return m == terms.begin() ? has_capital_m : std::prev(m)->factor > 7 * day_seconds;
}

[[noreturn]] void refuse(std::string_view text, std::string_view expected) {
  const bool has_comma = text.find(',') != std::string_view::npos;
  throw error{errc::invalid, fmt::format("{} is not {}{}", quote(text), expected,
                                         has_comma ? "; write fractions with a point, and no commas" : "")};
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  const std::string lower = normalized(text);
  std::string_view rest = lower;
  const std::optional<term> size = take_term(rest, size_units);
  const double bytes = size ? size->number * size->factor : 0;
  if (!size || !rest.empty() || bytes >= 0x1p63) refuse(text, "a size such as 500MB, 2 GiB or 1.5G");
  // Other tools read a small bare number as megabytes or gigabytes, and as bytes it would empty the cache.
  if (size->spelling.empty() && bytes > 0 && bytes < 1e6)
    refuse(text, "clear; add a unit, such as B, MB or GB");
  return static_cast<std::uint64_t>(std::round(bytes));
}

std::chrono::seconds parse_age(std::string_view text) {
  constexpr double longest = 200 * 365 * day_seconds;  // The clock's nanoseconds cover 292 years.
  const std::string lower = normalized(text);
  std::string_view rest = lower;
  std::vector<term> terms;
  double seconds = 0;
  while (terms.empty() || !rest.empty()) {
    const std::optional<term> next = take_term(rest, age_units);
    if (!next) refuse(text, "an age such as 30d, 12 hours or 1h30m");
    terms.push_back(*next);
    seconds += next->number * next->factor;
  }
  if (may_mean_months(terms, text.find('M') != std::string_view::npos))
    refuse(text, "clear; write min for minutes, or mo for months");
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

}  // namespace kerjit::support
