#include "tools/kerjit-cache/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cwchar>

#include "support/settings.hpp"

namespace kerjit::tool {
namespace {

constexpr std::chrono::milliseconds update_interval{100};

struct character {
  std::size_t size_bytes;
  int columns;  ///< Negative if it must be escaped.
};

character first_character(std::string_view text) {
  if (text.front() >= ' ' && text.front() <= '~') return {1, 1};
  std::mbstate_t state{};
  wchar_t c = 0;
  const std::size_t size =
      std::mbrtowc(&c, text.data(), text.size(), &state);  // NOLINT(concurrency-mt-unsafe)
  if (size == 0 || size > text.size()) return {1, -1};
  const bool reorders_text =
      c == 0x200e || c == 0x200f || (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
  return {size, reorders_text ? -1 : ::wcwidth(c)};
}

std::size_t columns_of(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) {
    const character c = first_character(text);
    columns += static_cast<std::size_t>(c.columns);
    text.remove_prefix(c.size_bytes);
  }
  return columns;
}

/// At the other end of a pipe, a pager may be drawing on the same terminal.
bool can_redraw_line() {
  return ::isatty(STDOUT_FILENO) != 0 && ::isatty(STDERR_FILENO) != 0 &&
         support::environment_variable("TERM") != "dumb";
}

}  // namespace

std::string printable(std::string_view text, std::string_view allowed_controls) {
  std::string result;
  while (!text.empty()) {
    const character c = first_character(text);
    const std::string_view bytes = text.substr(0, c.size_bytes);
    if (c.columns >= 0 || allowed_controls.find(bytes) != std::string_view::npos) {
      result += bytes;
    } else {
      for (const char byte : bytes) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
    text.remove_prefix(c.size_bytes);
  }
  return result;
}

std::string shown_name(std::string_view name) {
  const bool hard_to_see = name.empty() || name.front() == ' ' || name.back() == ' ';
  return hard_to_see ? '"' + printable(name) + '"' : printable(name);
}

std::string count_of(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

void print_text(std::string_view text) {
  fmt::print("{}{}", printable(text, "\n\t"), text.ends_with('\n') ? "" : "\n");
}

void print_note(std::string_view text) { fmt::print(stderr, "kerjit-cache: {}\n", printable(text, "\n\t")); }

void table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

void table::print() const {
  std::vector<std::size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (std::size_t n = 0; n < row.size(); ++n) widths[n] = std::max(widths[n], columns_of(row[n]));
  }
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t n = 0; n < row.size(); ++n) {
      const std::string padding(widths[n] - columns_of(row[n]), ' ');
      line += alignment_[n] == 'r' ? padding + row[n] : row[n] + padding;
      line += "  ";
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

progress::progress(std::string_view activity, std::size_t total)
    : activity_{activity}, total_{total}, is_shown_{total != 0 && can_redraw_line()} {
  // At once, as the first step may be the longest.
  if (is_shown_) draw();
}

progress::~progress() {
  if (is_shown_) static_cast<void>(std::fputs("\r\x1b[K", stderr));
}

void progress::advance(std::size_t steps) {
  if (!is_shown_) return;
  const std::scoped_lock lock{mutex_};
  done_ += steps;
  if (done_ == total_ || std::chrono::steady_clock::now() >= next_update_) draw();
}

void progress::draw() {
  next_update_ = std::chrono::steady_clock::now() + update_interval;
  fmt::print(stderr, "\r{}: {} of {}\x1b[K", activity_, done_, total_);
}

}  // namespace kerjit::tool
