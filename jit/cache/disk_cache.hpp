// The disk cache as a launch uses it: optional, and never the reason that a launch fails.
#pragma once

#include <optional>

#include "jit/cache/directory.hpp"
#include "jit/cache/tuning.hpp"
#include "support/settings.hpp"

namespace kerjit::jit {

/// Thread-safe.
class disk_cache {
 public:
  explicit disk_cache(const support::settings& configuration);

  /// Nothing if the entry is absent, damaged or unreadable.
  [[nodiscard]] std::optional<cache::program> find(const cache::digest& key) const;

  /// Says on standard error, once in a process, if it cannot.
  void store(const cache::program& compiled) const;

  /// Likewise for autotuning's results.
  [[nodiscard]] std::optional<cache::tuning> find_tuning(const cache::digest& key) const;
  void store(const cache::digest& key, const cache::tuning& result) const;

 private:
  template <class Read>
  auto try_reading(Read read) const -> decltype(read());
  template <class Write>
  void try_writing(Write write) const;

  cache::tuning_directory tunings_;
  std::optional<cache::directory> directory_;
  support::cache_mode mode_;
  std::uint64_t max_bytes_;
};

}  // namespace kerjit::jit
