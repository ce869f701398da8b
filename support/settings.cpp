#include "support/settings.hpp"

#include <fmt/format.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "support/quantity.hpp"
#include "support/words.hpp"

namespace kerjit::support {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::optional<bool> as_switch(std::string_view text) {
  const std::string word = normalized(text);
  if (is_one_of(word, {"1", "on", "y", "yes", "true", "enable", "enabled"})) return true;
  if (is_one_of(word, {"0", "off", "n", "no", "false", "disable", "disabled", "none"})) return false;
  return std::nullopt;
}

bool parse_switch(std::string_view text, std::string_view expected = "on or off") {
  if (const std::optional<bool> is_on = as_switch(text)) return *is_on;
  throw error{errc::invalid, fmt::format("{} is not {}", quote(text), expected)};
}

/// Files of variables for containers and services pass on their quotes and line endings.
std::string unwrapped(std::string_view text) {
  text = trimmed(text);
  const bool is_quoted =
      text.size() > 1 && text.front() == text.back() && is_one_of(text.substr(0, 1), {"\"", "'"});
  return std::string{is_quoted ? text.substr(1, text.size() - 2) : text};
}

bool is_made_of(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

/// Whether a switch, or a level of detail as other libraries take it, asks for output.
std::optional<bool> as_level(std::string_view text) {
  const std::string word = normalized(text);
  if (is_made_of(word, "0123456789")) return !is_made_of(word, "0");
  if (is_one_of(word, {"all", "info", "debug", "verbose"})) return true;
  if (is_one_of(word, {"quiet", "silent", "error", "warn", "warning"})) return false;
  return as_switch(word);
}

/// Refuses what was hardly meant as the name of a file.
std::filesystem::path parse_place(const std::string& text) {
  const auto refuse = [&](std::string_view problem) {
    throw error{errc::invalid, fmt::format("{} {}; for a path of that name, write {}", quote(text), problem,
                                           quote("./" + text))};
  };
  if (as_switch(text) || is_made_of(text, "0123456789+-") ||
      is_one_of(normalized(text), {"stdout", "stderr"}))
    refuse("is not a path");
  if (text.starts_with('$') || (text.starts_with('~') && text != "~" && !text.starts_with("~/")))
    refuse("was not expanded by a shell");
  return parse_path(text);
}

/// A path, `usual` for "on", or nothing for "off".
std::filesystem::path parse_destination(const std::string& text, const std::string& usual) {
  const std::optional<bool> is_on = as_level(text);
  if (!is_on) return parse_place(text);
  return *is_on ? parse_path(usual) : std::filesystem::path{};
}

void read_log(const std::string& text, settings& s) {
  const std::string word = normalized(text);
  const std::optional<bool> is_on = is_one_of(word, {"stderr", "trace"}) ? true : as_level(word);
  s.log = is_on.value_or(true);
  if (!is_on) s.log_file = word == "stdout" ? "/dev/stdout" : parse_place(text);
}

std::uint64_t parse_limit(std::string_view text) {
  if (const std::uint64_t bytes = parse_size(text); bytes != 0) return bytes;
  throw error{errc::invalid, "0 may mean no cache or no limit; set KERJIT_CACHE=off, or a size such as 1TB"};
}

cache_mode parse_cache_mode(std::string_view text) {
  std::string word = normalized(text);
  std::erase_if(word, [](char c) { return c == '-' || c == '_' || c == ' '; });
  if (is_one_of(word, {"readonly", "ro"})) return cache_mode::read_only;
  if (is_one_of(word, {"readwrite", "rw"})) return cache_mode::read_write;
  return parse_switch(text, "on, read-only or off") ? cache_mode::read_write : cache_mode::off;
}

std::vector<std::string> parse_passes(std::string_view text, std::span<const std::string_view> known) {
  if (as_switch(text) == false) return {};
  std::vector<std::string> passes = split(normalized(text), ", ");
  if (passes == std::vector<std::string>{"all"}) passes.assign(known.begin(), known.end());
  for (const std::string& pass : passes) {
    if (std::ranges::find(known, pass) != known.end()) continue;
    throw error{errc::invalid, fmt::format("{} is not a pass that can be disabled; these are: {}",
                                           quote(pass), fmt::join(known, ", "))};
  }
  std::ranges::sort(passes);
  passes.erase(std::ranges::unique(passes).begin(), passes.end());
  return passes;
}

/// A switch, or names separated by commas or spaces. A name after "no-" is left out, of all if none is named.
std::uint32_t parse_checks(std::string_view text, std::span<const std::string_view> known) {
  const std::uint32_t all = (1U << known.size()) - 1;
  if (const std::optional<bool> is_on = as_switch(text)) return *is_on ? all : 0;
  const auto named = [&](std::string_view name) {
    if (name == "all") return all;
    const auto found = std::ranges::find(known, name);
    if (found != known.end()) return 1U << static_cast<unsigned>(found - known.begin());
    throw error{errc::invalid, fmt::format("{} is not on, off or one of these checks: {}", quote(name),
                                           fmt::join(known, ", "))};
  };
  std::uint32_t wanted = 0;
  std::uint32_t left_out = 0;
  for (const std::string& word : split(normalized(text), ", ")) {
    if (word.starts_with("no-")) {
      left_out |= named(word.substr(3));
    } else {
      wanted |= named(word);
    }
  }
  return (wanted == 0 ? all : wanted) & ~left_out;
}

/// Sets the cache directory from the XDG rules, and returns what decided it.
setting_origin use_default_cache_directory(settings& s) {
  const std::string xdg = environment_variable("XDG_CACHE_HOME");
  const std::string home = environment_variable("HOME");
  const bool from_xdg = xdg.starts_with('/');
  if (!from_xdg && home.empty()) return {"KERJIT_CACHE_DIR", "", "default"};
  s.cache_directory = (from_xdg ? parse_path(xdg) : parse_path(home) / ".cache") / "kerjit";
  return {"KERJIT_CACHE_DIR", s.cache_directory, from_xdg ? "XDG_CACHE_HOME" : "HOME"};
}

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? value : "";
}

std::filesystem::path parse_path(const std::string& text) {
  const std::string home = environment_variable("HOME");
  const bool from_home = !home.empty() && (text == "~" || text.starts_with("~/"));
  std::error_code no_current_directory;
  return std::filesystem::absolute(from_home ? home + text.substr(1) : text, no_current_directory);
}

settings settings::from_environment(const compiler_vocabulary& known) {
  settings s;
  const auto read = [&s](const char* variable, const std::string& otherwise, const auto& apply) {
    const std::string text = unwrapped(environment_variable(variable));
    s.origins.push_back({variable, text.empty() ? otherwise : text, text.empty() ? "default" : variable});
    try {
      if (!text.empty()) apply(text);
    } catch (const error& unreadable) {
      throw error{errc::invalid, fmt::format("{}: {}", variable, unreadable.what())};
    }
  };
  using text = const std::string&;
  read("KERJIT_CACHE_DIR", "", [&](text t) { s.cache_directory = parse_place(t); });
  if (s.cache_directory.empty()) s.origins.back() = use_default_cache_directory(s);
  read("KERJIT_CACHE", "on", [&](text t) { s.cache_mode = parse_cache_mode(t); });
  read("KERJIT_CACHE_MAX_SIZE", format_size(s.cache_max_bytes),
       [&](text t) { s.cache_max_bytes = parse_limit(t); });
  read("KERJIT_BUNDLE", "", [&](text t) {
    if (as_switch(t) == false) return;
    for (text path : split(t, ":")) s.bundles.push_back(parse_place(path));
  });
  read("KERJIT_COMPILE_AHEAD", "on", [&](text t) { s.compile_ahead = parse_switch(t); });
  read("KERJIT_FUSION", "on", [&](text t) { s.fusion = parse_switch(t); });
  read("KERJIT_NVRTC", "", [&](text t) { s.nvrtc_library = parse_place(t); });
  read("KERJIT_DEVICE", "", [&](text t) { s.device = normalized(t); });
  read("KERJIT_CPU_ISA", "", [&](text t) { s.cpu_isa = normalized(t); });
  read("KERJIT_OVERLAP", "on", [&](text t) { s.overlap = parse_switch(t); });
  read("KERJIT_DUMP", "", [&](text t) { s.dump_directory = parse_destination(t, "kerjit-dump"); });
  read("KERJIT_DISABLE_PASSES", "",
       [&](text t) { s.compile.disabled_passes = parse_passes(t, known.optional_passes); });
  read("KERJIT_CHECK", "off", [&](text t) { s.compile.checks = parse_checks(t, known.checks); });
  read("KERJIT_LINE_INFO", "off", [&](text t) { s.compile.line_info = parse_switch(t); });
  read("KERJIT_LOG", "off", [&](text t) { read_log(t, s); });
  read("KERJIT_TRACE", "", [&](text t) { s.trace_file = parse_destination(t, "kerjit-trace.json"); });
  // NVIDIA's profilers set this for the program that they run.
  s.nvtx = !environment_variable("NVTX_INJECTION64_PATH").empty();
  read("KERJIT_NVTX", s.nvtx ? "on" : "off", [&](text t) { s.nvtx = parse_switch(t); });
  return s;
}

}  // namespace kerjit::support
