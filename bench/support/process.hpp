// Other programs that a benchmark runs, and a folder for their files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kerjit::bench {

/// A new temporary folder, removed with all that it holds.
class scratch {
 public:
  scratch();
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch();

  /// A path that has not been given before.
  std::string new_folder() { return root_ / std::to_string(count_++); }

 private:
  std::filesystem::path root_;
  int count_ = 0;
};

/// As one word of a shell command.
std::string shell_word(const std::string& text);

/// The running benchmark, and a file in its folder, each as a word of a shell command.
std::string this_program();
std::string beside_program(std::string_view file);

/// What a shell command prints. Throws if it fails.
std::string output_of(const std::string& command);

bool has_program(std::string_view name);

/// Whether python3 can import them, as in "cupy, torch".
bool has_python_modules(std::string_view names);

/// For this process and its children. Call it before kerjit reads its settings, while there is one thread.
void set_variable(const char* name, const std::string& value);

}  // namespace kerjit::bench
