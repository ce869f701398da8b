// The disk cache as a launch uses it: optional, and never the reason that a launch fails.
#pragma once

#include <optional>

#include "jit/cache/directory.hpp"
#include "jit/settings.hpp"

namespace kerjit::jit {

/// Thread-safe.
class disk_cache {
 public:
  explicit disk_cache(const settings& configuration);

  /// Nothing if the entry is absent, damaged or unreadable.
  [[nodiscard]] std::optional<cache::program> find(const cache::digest& key) const;

  /// Says on standard error, once in a process, if it cannot.
  void store(const cache::program& compiled) const;

 private:
  std::optional<cache::directory> directory_;
  cache_mode mode_;
  std::uint64_t max_bytes_;
};

}  // namespace kerjit::jit
