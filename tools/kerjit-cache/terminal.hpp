// Output for people. Text from kernels and files is shown, never obeyed.
#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace kerjit::tool {

/// Escapes control characters and bytes that are not UTF-8. Needs a UTF-8 LC_CTYPE.
std::string printable(std::string_view text, std::string_view allowed_controls = "");

/// A kernel's name, printable and quoted if it would otherwise be hard to see.
std::string shown_name(std::string_view name);

/// "1 entry" or "2 entries".
std::string count_of(std::size_t count, std::string_view one, std::string_view many);
inline std::string entry_count(std::size_t count) { return count_of(count, "entry", "entries"); }

/// Writes `text` and ends the line, keeping only its newlines and tabs of all control characters.
void print_text(std::string_view text);
/// Likewise to standard error, after the program's name.
void print_note(std::string_view text);

class table {
 public:
  /// `alignment` has an 'l' or an 'r' for each column.
  explicit table(std::string_view alignment) : alignment_{alignment} {}

  void add(std::vector<std::string> cells);
  void print() const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

/// A count on standard error for as long as this exists, if all output goes to a terminal. Thread-safe.
class progress {
 public:
  progress(std::string_view activity, std::size_t total);
  progress(const progress&) = delete;
  progress& operator=(const progress&) = delete;
  ~progress();

  void advance(std::size_t steps);

 private:
  void draw();

  std::string activity_;
  std::size_t total_;
  bool is_shown_;
  std::size_t done_ = 0;
  std::chrono::steady_clock::time_point next_update_;
  std::mutex mutex_;
};

}  // namespace kerjit::tool
