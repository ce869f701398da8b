// The artifacts that the engine has at hand.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "jit/cache/program.hpp"
#include "jit/engine.hpp"

namespace kerjit::jit {

/// A program's artifacts, which share its image.
struct artifact_set {
  explicit artifact_set(cache::program compiled);

  std::map<cache::digest, std::shared_ptr<const artifact>> by_key;
  std::uint64_t size_bytes = 0;
};

enum class provenance : std::uint8_t { compiler, disk, bundle };

/// Bounded, but for bundles: the oldest program goes first. The runtime keeps what it has loaded, so it asks
/// for most variants once. Not thread-safe.
class memory_cache {
 public:
  explicit memory_cache(std::uint64_t max_bytes) : max_bytes_{max_bytes} {}

  void add(const artifact_set& artifacts, provenance from);
  /// Null if absent.
  std::shared_ptr<const artifact> find(const cache::digest& key);

  /// A variant that came from a file is a disk hit when it is first found.
  [[nodiscard]] statistics stats() const { return stats_; }

 private:
  struct slot {
    std::shared_ptr<const jit::artifact> artifact;
    bool counted;
  };
  struct evictable {
    std::vector<cache::digest> keys;
    std::uint64_t size_bytes;
  };

  std::map<cache::digest, slot> slots_;
  std::deque<evictable> oldest_first_;
  std::uint64_t size_bytes_ = 0;
  std::uint64_t max_bytes_;
  statistics stats_;
};

}  // namespace kerjit::jit
