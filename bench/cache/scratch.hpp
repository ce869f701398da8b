// A folder for one benchmark's caches, and other programs run from it.
#pragma once

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace kerjit::bench {

class scratch {
 public:
  scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "kerjit-bench-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error{"cannot make " + pattern};
    root_ = pattern;
  }
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch() { std::filesystem::remove_all(root_); }

  /// A path that has not been given before.
  std::string new_folder() { return root_ / std::to_string(count_++); }

 private:
  std::filesystem::path root_;
  int count_ = 0;
};

/// What a shell command prints. Throws if it fails.
inline std::string output_of(const std::string& command) {
  std::FILE* pipe = ::popen(command.c_str(), "r");
  if (pipe == nullptr) throw std::runtime_error{"cannot run " + command};
  std::string text;
  std::array<char, 4096> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), pipe))
    text.append(chunk.data(), count);
  if (::pclose(pipe) != 0) throw std::runtime_error{command + " failed"};
  return text;
}

}  // namespace kerjit::bench
