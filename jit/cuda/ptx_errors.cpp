#include "jit/cuda/ptx_errors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

#include "jit/analysis/inline_ptx.hpp"
#include "support/words.hpp"

namespace kerjit::jit::cuda {
namespace {

constexpr std::string_view label = "/* kerjit's instruction ";

std::optional<std::uint32_t> number_after(std::string_view prefix, std::string_view text) {
  const std::size_t at = text.find(prefix);
  std::uint32_t number = 0;
  if (at == std::string_view::npos ||
      std::from_chars(text.data() + at + prefix.size(), text.data() + text.size(), number).ec != std::errc{})
    return std::nullopt;
  return number;
}

/// The labelled instructions that begin in the first `count` lines.
std::vector<ir::value> labelled_within(std::uint32_t count, const ir::function& f, std::string_view ptx) {
  std::vector<ir::value> found;
  for (; count > 0 && !ptx.empty(); --count) {
    const std::string_view line = ptx.substr(0, ptx.find('\n'));
    if (const auto v = number_after(label, line); v && *v < f.size() && is_inline_ptx(f[*v]))
      found.push_back(*v);
    ptx.remove_prefix(std::min(ptx.size(), line.size() + 1));
  }
  return found;
}

/// A syntax error shows only in whatever follows a missing semicolon or brace.
ir::value at_fault(const ir::function& f, const std::vector<ir::value>& before, bool is_syntax_error) {
  if (!is_syntax_error) return before.back();
  std::vector<ir::value> unclosed;
  for (const ir::value v : before) {
    const std::string_view text = support::trimmed(f.strings[f[v].as<ir::assembly>().text]);
    const bool has_comment = text.find('/') != std::string_view::npos;
    if (!has_comment && text.find_last_of(";:{}") != text.size() - 1) return v;
    for (const char c : text) {
      if (c == '{') unclosed.push_back(v);
      if (c == '}' && !unclosed.empty()) unclosed.pop_back();
    }
  }
  return unclosed.empty() ? before.back() : unclosed.back();
}

}  // namespace

ir::function label_inline_ptx(ir::function lowered) {
  for (const ir::value v : lowered.values()) {
    if (!is_inline_ptx(lowered[v])) continue;
    auto tag = lowered[v].as<ir::assembly>();
    tag.text = lowered.add_string(fmt::format("{}{} */ {}", label, v, lowered.strings[tag.text]));
    lowered.instructions[v].immediate = ir::encode(tag);
  }
  return lowered;
}

// The assembler writes:     ptxas application ptx input, line 27; error   : Unknown symbol 'x'
// The front end writes:     user.cpp(77): error: an asm operand must have scalar type
std::string blame_inline_ptx(const ir::function& lowered, std::string_view ptx, std::string_view log) {
  std::string blame;
  const auto add = [&](ir::value v, std::string_view complaint) {
    const std::string line = fmt::format("the inline PTX at {} is wrong: {}\n", lowered.where(v),
                                         complaint.substr(complaint.find(": ") + 2));
    if (blame.find(line) == std::string::npos) blame += line;
  };
  for (const std::string& complaint : support::split(log, "\n")) {
    if (complaint.find(": ") == std::string::npos || complaint.find("; warning") != std::string::npos)
      continue;
    if (const auto line = number_after("ptx input, line ", complaint)) {
      const std::vector<ir::value> before = labelled_within(*line, lowered, ptx);
      const bool is_syntax_error = complaint.find("Parsing error") != std::string::npos;
      if (!before.empty()) add(at_fault(lowered, before, is_syntax_error), complaint);
      continue;
    }
    for (const ir::value v : lowered.values()) {
      const ir::location& place = lowered.locations[lowered[v].location];
      if (is_inline_ptx(lowered[v]) && complaint.starts_with(fmt::format("{}({})", place.file, place.line)))
        add(v, complaint);
    }
  }
  return blame;
}

}  // namespace kerjit::jit::cuda
