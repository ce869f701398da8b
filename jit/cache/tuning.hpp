// Autotuning's results, and their folder in the cache: one file for each, in the format of the other entries.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jit/cache/fields.hpp"

namespace kerjit::jit::cache {

struct timed_candidate {
  std::string values;             ///< Such as "tile=32 depth=8".
  std::uint64_t nanoseconds = 0;  ///< 0 if it could not run.
  std::string refusal;            ///< Why not.
};

struct tuning {
  std::string kernel;
  std::string device;
  /// For each dimension, the bits that the problem's size needs: n stands for 2^(n-1) up to 2^n - 1.
  std::vector<std::uint32_t> size_class;
  std::int64_t created_us = 0;  ///< Since 1970.
  std::vector<timed_candidate> candidates;
  std::uint32_t winner = 0;
};

KJ_FIELDS(timed_candidate, values, nanoseconds, refusal);
KJ_FIELDS(tuning, kernel, device, size_class, created_us, candidates, winner);

/// As for a program.
std::vector<std::byte> encode(const tuning& result);
tuning decode_tuning(std::span<const std::byte> file);

/// Safe for any number of threads and processes. File errors throw std::system_error.
class tuning_directory {
 public:
  /// Writing one more removes the oldest.
  static constexpr std::size_t max_results = 4096;

  explicit tuning_directory(const std::filesystem::path& root) : path_{root / "tuning"} {}

  /// Nothing if there is no such file. Throws errc::invalid if it is damaged.
  [[nodiscard]] std::optional<tuning> read(const digest& key) const;
  void write(const digest& key, const tuning& result) const;
  void remove(const digest& key) const;
  [[nodiscard]] std::vector<digest> keys() const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const digest& key) const;

  std::filesystem::path path_;
};

}  // namespace kerjit::jit::cache
