// The disk cache: one file per program, under the name of each of its keys. It takes no lock.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jit/cache/program.hpp"

namespace kerjit::jit::cache {

using time_point = std::chrono::system_clock::time_point;

/// One file of ours, with all of its names.
struct stored_file {
  std::vector<digest> keys;
  std::vector<std::string> temporaries;  ///< Names that a writer has not published.
  std::uint64_t size_bytes = 0;
  time_point last_used;
  std::size_t links = 1;  ///< Counts the names that a scan passed over too.
};

using key_test = std::function<bool(const digest&)>;

/// What to keep.
struct retention {
  std::uint64_t max_bytes = UINT64_MAX;
  time_point used_since = time_point::min();
};

/// What is left of a cache's size limit after its bookkeeping.
std::uint64_t room_for_entries(std::uint64_t max_bytes);
/// What an eviction leaves of that room. It frees a tenth, so that scans stay rare.
constexpr std::uint64_t kept_by_eviction(std::uint64_t room_bytes) { return room_bytes - (room_bytes / 10); }

/// The files to delete: those that are too old, those that a dead writer left, and then the least recently
/// used until the rest fit.
std::vector<stored_file> choose_victims(std::vector<stored_file> files, const retention& keep);

/// Safe for any number of threads and processes. File errors throw std::system_error.
class directory {
 public:
  explicit directory(const std::filesystem::path& root) : path_{root / "kernels"} {}

  [[nodiscard]] std::filesystem::path path_of(const digest& key) const;

  /// The program that holds `key`, or nothing if there is no such file. Throws errc::invalid if the file is
  /// damaged or another user could have written it.
  [[nodiscard]] std::optional<program> read(const digest& key) const;
  /// A failure is ignored.
  void mark_used(const digest& key) const;

  /// Publishes the program under all of its keys, and evicts others if the cache has outgrown `max_bytes`.
  /// Returns false, storing nothing, if the program alone is too large.
  bool write(const program& compiled, std::uint64_t max_bytes) const;  // NOLINT(*-use-nodiscard)

  /// In order of last use. Takes time in proportion to their number, and opens none. Given `wanted`, it asks
  /// the file system about no other key, which is most of the time for one entry among many.
  [[nodiscard]] std::vector<stored_file> scan(const key_test& wanted = {}) const;
  void remove(std::span<const stored_file> files) const;

  /// Makes the running count of the size exact again, after files have been removed.
  void recount() const;

  /// Of every file of ours.
  [[nodiscard]] std::uint64_t size_bytes() const;

 private:
  void publish(std::span<const std::byte> bytes, std::span<const entry> entries) const;

  std::filesystem::path path_;
};

}  // namespace kerjit::jit::cache
