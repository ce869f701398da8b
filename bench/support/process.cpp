#include "bench/support/process.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace kerjit::bench {
namespace {

std::filesystem::path own_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

bool succeeds(const std::string& command) {
  return std::system((command + " >/dev/null 2>&1").c_str()) == 0;  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

scratch::scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "kerjit-bench-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error{"cannot make " + pattern};
  root_ = pattern;
}

scratch::~scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string{c};
  return word + "'";
}

std::string this_program() { return shell_word(own_path()); }

std::string beside_program(std::string_view file) { return shell_word(own_path().replace_filename(file)); }

std::string output_of(const std::string& command) {
  std::FILE* pipe = ::popen(command.c_str(), "r");
  if (pipe == nullptr) throw std::runtime_error{"cannot run " + command};
  std::string text;
  std::array<char, 4096> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), pipe))
    text.append(chunk.data(), count);
  if (::pclose(pipe) != 0) throw std::runtime_error{command + " failed"};
  return text;
}

bool has_program(std::string_view name) { return succeeds(fmt::format("command -v {}", name)); }

bool has_python_modules(std::string_view names) {
  return succeeds(fmt::format("python3 -c 'import {}'", names));
}

void set_variable(const char* name, const std::string& value) {
  ::setenv(name, value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace kerjit::bench
