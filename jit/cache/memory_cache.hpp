// The artifacts that the engine has at hand.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "jit/artifact.hpp"
#include "jit/cache/program.hpp"
#include "support/bounded_cache.hpp"

namespace kerjit::jit {

/// A program's artifacts, which share its image and live as long as any of them is in use.
struct artifact_set {
  explicit artifact_set(cache::program compiled);

  std::map<cache::digest, artifact> by_key;
  std::uint64_t size_bytes = 0;
};

enum class provenance : std::uint8_t { compiler, disk, bundle };

/// Finds every program that is in use. Of the others it keeps those of bundles, and the ones that were asked
/// for last, up to its limits. Not thread-safe.
class memory_cache {
 public:
  memory_cache(std::size_t max_variants, std::uint64_t max_bytes) : recent_{{max_variants, max_bytes}} {}

  void add(const std::shared_ptr<const artifact_set>& program, provenance from);

  /// Null if absent.
  std::shared_ptr<const artifact> find(const cache::digest& key);

  /// This does not count as a use.
  [[nodiscard]] bool has(const cache::digest& key) const;
  [[nodiscard]] bool has_bundles() const { return !bundled_.empty(); }

  /// A variant that came from a file is a disk hit when it is first found.
  [[nodiscard]] statistics stats() const { return stats_; }

 private:
  struct slot {
    std::weak_ptr<const artifact_set> program;
    bool is_bundled = false;
    bool is_counted = false;
  };

  void keep_as_latest(const std::shared_ptr<const artifact_set>& program);

  std::map<cache::digest, slot> slots_;
  std::size_t next_pruning_ = 0;
  std::vector<std::shared_ptr<const artifact_set>> bundled_;
  support::bounded_cache<const artifact_set*, std::shared_ptr<const artifact_set>> recent_;
  statistics stats_;
};

}  // namespace kerjit::jit
