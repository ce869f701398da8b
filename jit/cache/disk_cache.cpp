#include "jit/cache/disk_cache.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cstdio>

namespace kerjit::jit {
namespace {

void warn_once(std::string_view cause) {
  static std::atomic_flag warned;
  if (warned.test_and_set()) return;
  const std::string line = fmt::format(
      "kerjit: compiled kernels are not being saved to disk ({}). Set KERJIT_CACHE_DIR to a writable folder, "
      "or KERJIT_CACHE=off.\n",
      cause);
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

}  // namespace

disk_cache::disk_cache(const support::settings& configuration)
    : tunings_{configuration.cache_directory},
      starts_{configuration.cache_directory},
      mode_{configuration.cache_mode},
      max_bytes_{configuration.cache_max_bytes} {
  if (!configuration.cache_directory.empty()) directory_.emplace(configuration.cache_directory);
}

template <class Read>
auto disk_cache::try_reading(Read read) const -> decltype(read()) {
  if (!directory_ || mode_ == support::cache_mode::off) return std::nullopt;
  try {
    return read();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

template <class Write>
void disk_cache::try_writing(Write write) const {
  if (mode_ != support::cache_mode::read_write) return;
  try {
    directory_ ? write() : warn_once("neither XDG_CACHE_HOME nor HOME is set");
  } catch (const std::exception& failure) {
    warn_once(failure.what());
  }
}

std::optional<cache::program> disk_cache::find(const cache::digest& key) const {
  return try_reading([&] {
    std::optional<cache::program> found = directory_->read(key);
    if (found && mode_ == support::cache_mode::read_write) directory_->mark_used(key);
    return found;
  });
}

bool disk_cache::has(const cache::digest& key) const {
  return try_reading([&] { return std::optional{exists(directory_->path_of(key))}; }).value_or(false);
}

bool disk_cache::is_first_start(const cache::digest& mark) const {
  if (!directory_ || mode_ == support::cache_mode::off) return true;
  return mode_ == support::cache_mode::read_write &&
         try_reading([&] { return std::optional{starts_.add(mark)}; }).value_or(false);
}

void disk_cache::store(const cache::program& compiled) const {
  try_writing([&] {
    if (!directory_->write(compiled, max_bytes_)) warn_once("one is larger than KERJIT_CACHE_MAX_SIZE");
  });
}

std::optional<cache::tuning> disk_cache::find_tuning(const cache::digest& key) const {
  return try_reading([&] { return tunings_.read(key); });
}

void disk_cache::store(const cache::digest& key, const cache::tuning& result) const {
  try_writing([&] { tunings_.write(key, result); });
}

}  // namespace kerjit::jit
