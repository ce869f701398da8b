#include "dsl/ir/line_reader.hpp"

#include <fmt/core.h>

#include <kerjit/error.hpp>

#include "support/words.hpp"

namespace kerjit::ir {
namespace {

/// `line` starts with the word.
std::size_t length_of_word(std::string_view line) {
  if (line.empty() || line.front() == ';') return 0;
  if (line.front() != '"')
    return std::clamp<std::size_t>(line.find_first_of(" \t\r{}[]=;\""), 1, line.size());
  std::size_t at = 1;
  while (at < line.size() && line[at] != '"') at += line[at] == '\\' ? 2 : 1;
  return std::min(at + 1, line.size());
}

}  // namespace

line_reader::line_reader(std::string_view line, std::size_t number) : rest_{line}, number_{number} { take(); }

std::string_view line_reader::take() {
  const std::string_view taken = next_;
  rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r")));
  next_ = rest_.substr(0, length_of_word(rest_));
  rest_.remove_prefix(next_.size());
  return taken;
}

bool line_reader::accept(std::string_view word) {
  if (next_ != word) return false;
  take();
  return true;
}

void line_reader::expect(std::string_view word) {
  if (!accept(word)) expected(word.empty() ? "the end of the line" : support::quote(word));
}

std::string line_reader::text() {
  std::optional<std::string> bytes = support::unquote(next_);
  if (!bytes) expected("a string in quotes");
  take();
  return std::move(*bytes);
}

void line_reader::expected(std::string_view what) const {
  refuse(fmt::format("expected {}, and found {}", what,
                     next_.empty() ? "the end of the line" : support::quote(next_.substr(0, 60))));
}

void line_reader::refuse(std::string_view problem) const {
  throw error{errc::invalid, fmt::format("line {} of the IR: {}", number_, problem)};
}

}  // namespace kerjit::ir
