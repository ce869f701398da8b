#include "tools/kerjit-cache/line_diff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace kerjit::tool {
namespace {

using lines = std::span<const std::string_view>;

constexpr std::size_t context_lines = 3;
constexpr std::size_t max_table_cells = 16'000'000;

struct edit {
  char mark;
  std::string_view line;
};

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> result;
  while (!text.empty()) {
    result.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), result.back().size() + 1));
  }
  return result;
}

void add_all(char mark, lines these, std::vector<edit>& script) {
  for (const std::string_view line : these) script.push_back({mark, line});
}

/// Keeps a longest common subsequence, if the table for it is affordable.
void add_changes(lines a, lines b, std::vector<edit>& script) {
  std::size_t i = 0;
  std::size_t j = 0;
  if (a.size() * b.size() <= max_table_cells) {
    const std::size_t width = b.size() + 1;
    std::vector<std::uint16_t> common((a.size() + 1) * width);  // Of the suffixes from i and j.
    for (std::size_t x = a.size(); x-- > 0;) {
      for (std::size_t y = b.size(); y-- > 0;) {
        const std::size_t at = x * width + y;
        common[at] = a[x] == b[y] ? common[at + width + 1] + 1 : std::max(common[at + width], common[at + 1]);
      }
    }
    while (i < a.size() && j < b.size()) {
      if (a[i] == b[j]) {
        script.push_back({' ', a[i++]});
        ++j;
      } else if (common[(i + 1) * width + j] >= common[i * width + j + 1]) {
        script.push_back({'-', a[i++]});
      } else {
        script.push_back({'+', b[j++]});
      }
    }
  }
  add_all('-', a.subspan(i), script);
  add_all('+', b.subspan(j), script);
}

std::vector<edit> edit_script(lines a, lines b) {
  const auto head = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  const auto tail = static_cast<std::size_t>(
      std::mismatch(a.rbegin(), a.rend() - head, b.rbegin(), b.rend() - head).first - a.rbegin());
  std::vector<edit> script;
  add_all(' ', a.first(head), script);
  add_changes(a.subspan(head, a.size() - head - tail), b.subspan(head, b.size() - head - tail), script);
  add_all(' ', a.last(tail), script);
  return script;
}

}  // namespace

std::string line_diff(std::string_view before, std::string_view after) {
  const std::vector<edit> script = edit_script(split_lines(before), split_lines(after));
  const auto near_a_change = [&](std::size_t n) {
    const std::size_t first = n - std::min(n, context_lines);
    const auto around =
        std::span{script}.subspan(first, std::min(script.size(), n + context_lines + 1) - first);
    return std::ranges::any_of(around, [](const edit& e) { return e.mark != ' '; });
  };
  std::string result;
  std::size_t old_line = 1;
  std::size_t new_line = 1;
  for (std::size_t n = 0; n < script.size(); ++n, ++old_line, ++new_line) {
    const std::size_t old_start = old_line;
    const std::size_t new_start = new_line;
    std::string hunk;
    for (; n < script.size() && near_a_change(n); ++n) {
      hunk += fmt::format("{}{}\n", script[n].mark, script[n].line);
      old_line += script[n].mark == '+' ? 0 : 1;
      new_line += script[n].mark == '-' ? 0 : 1;
    }
    if (hunk.empty()) continue;
    result += fmt::format("@@ -{},{} +{},{} @@\n{}", old_start, old_line - old_start, new_start,
                          new_line - new_start, hunk);
  }
  return result;
}

}  // namespace kerjit::tool
