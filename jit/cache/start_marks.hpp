// The starts of programs that a cache has seen, so that only a first run prepares to compile.
#pragma once

#include <filesystem>

#include "jit/cache/digest.hpp"

namespace kerjit::jit::cache {

/// Safe for any number of threads and processes. File errors throw std::system_error.
class start_marks {
 public:
  explicit start_marks(const std::filesystem::path& root) : path_{root / "starts.marks"} {}

  /// Returns false if it was there already. A full list starts again from nothing.
  [[nodiscard]] bool add(const digest& mark) const;
  void clear() const;

 private:
  std::filesystem::path path_;
};

}  // namespace kerjit::jit::cache
