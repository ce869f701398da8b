// What kerjit-cache can do. Each command prints its result and returns the exit code.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/settings.hpp"

namespace kerjit::tool {

enum class exit_code : std::uint8_t {
  success,
  negative,  ///< The answer is no: damage, a limit exceeded, no such entry, a kernel that does not build.
  trouble,   ///< The command line, a setting or a file cannot be used.
};

/// Ends a command with exit_code::negative. Any other exception is trouble.
struct negative_answer : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What every command is given.
struct context {
  support::settings settings;
  std::filesystem::path bundle;  ///< If set, entries are read from it and not from the cache.
  bool json = false;
};

/// An empty part matches everything.
struct entry_filter {
  std::optional<std::string> name;  ///< Part of a name, or a pattern with * and ?.
  std::string target;
};

struct list_options {
  entry_filter filter;
  std::string sort = "used";
  bool reverse = false;
  std::size_t limit = SIZE_MAX;
};

/// Which of an entry's texts to print.
struct text_choice {
  bool ir = false;
  bool source = false;
  bool ptx = false;
};

struct check_options {
  entry_filter filter;
  std::optional<std::uint32_t> max_registers;
  bool no_spills = false;
};

struct trim_options {
  std::optional<std::uint64_t> max_bytes;
  std::optional<std::chrono::seconds> older_than;
  bool dry_run = false;
};

struct export_options {
  std::filesystem::path output;
  entry_filter filter;
  std::vector<std::string> targets;
  bool skip_unsupported = false;
};

struct tuning_options {
  entry_filter filter;
  bool all = false;
  bool remove = false;
  bool dry_run = false;
};

std::vector<std::string> sort_orders();

exit_code list(const context& c, const list_options& options);
exit_code show(const context& c, const std::string& which, text_choice texts);
exit_code stats(const context& c);
exit_code config(const context& c);
exit_code check(const context& c, const check_options& options);
exit_code tuning(const context& c, const tuning_options& options);

exit_code why(const context& c, const std::string& which);
exit_code diff(const context& c, const std::string& first, const std::string& second, text_choice texts);

exit_code verify(const context& c, bool remove, bool dry_run);
exit_code trim(const context& c, const trim_options& options);
exit_code clear(const context& c, bool dry_run);

exit_code export_bundle(const context& c, const export_options& options);
exit_code import_bundle(const context& c, const std::filesystem::path& path, bool dry_run);

}  // namespace kerjit::tool
