// A compiler's shared library, kept usable while the process exits.
//
// `exit` destroys a library's static objects in the midst of the program's own, and a compiler that runs
// after that crashes. One may: on a background thread, or for a launch from a static object's destructor.
#pragma once

#include <filesystem>

namespace kerjit::jit::cuda {

/// Thread-safe. The library stays loaded, and whole while an `exit_delay` exists.
class resident_library {
 public:
  /// Both throw errc::feature_not_supported with the loader's message.
  explicit resident_library(const std::filesystem::path& path);
  [[nodiscard]] void* symbol(const char* name) const;

  /// Whether `exit` has destroyed its static objects. To use it again, `unload` it and load it anew.
  [[nodiscard]] bool is_torn_down() const;
  void unload() const;

 private:
  unsigned teardowns_before_;
  void* handle_;
};

}  // namespace kerjit::jit::cuda
