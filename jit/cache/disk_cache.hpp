// The disk cache as a launch uses it: optional, and never the reason that a launch fails.
#pragma once

#include <optional>

#include "jit/cache/directory.hpp"
#include "jit/cache/start_marks.hpp"
#include "jit/cache/tuning.hpp"
#include "support/settings.hpp"

namespace kerjit::jit {

/// Thread-safe.
class disk_cache {
 public:
  explicit disk_cache(const support::settings& configuration);

  /// Nothing if the entry is absent, damaged or unreadable.
  [[nodiscard]] std::optional<cache::program> find(const cache::digest& key) const;

  /// Whether it has a file for the key, which it does not open.
  [[nodiscard]] bool has(const cache::digest& key) const;

  /// Whether this is the first call with the mark in any process, as it always is without a cache. False if
  /// the mark cannot be kept, since the cache may have been filled by someone else.
  [[nodiscard]] bool is_first_start(const cache::digest& mark) const;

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
  cache::start_marks starts_;
  std::optional<cache::directory> directory_;
  support::cache_mode mode_;
  std::uint64_t max_bytes_;
};

}  // namespace kerjit::jit
