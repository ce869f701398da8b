#include "jit/cache/directory.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <map>
#include <numeric>
#include <system_error>
#include <tuple>

#include "dsl/ir/rounding.hpp"
#include "jit/cache/file.hpp"

namespace kerjit::jit::cache {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view entry_suffix = ".kjc";
constexpr std::uint64_t max_program_bytes = 1UL << 30;
constexpr std::chrono::hours abandoned_after{1};
constexpr std::chrono::hours tolerated_clock_skew{1};

// The tally's length is the cache's size in units. Appending to a file is atomic, so writers keep count
// with neither a lock nor a scan.
constexpr std::string_view tally_name = "size.tally";
constexpr std::uint64_t tally_unit_bytes = 1024;
constexpr int tally_flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK;

std::uint64_t tally_units(std::uint64_t bytes) { return ir::divide_up(bytes, tally_unit_bytes); }
std::uint64_t length_of(const file& f) { return static_cast<std::uint64_t>(f.status().st_size); }

std::uint64_t total_bytes(std::span<const stored_file> files) {
  return std::accumulate(files.begin(), files.end(), std::uint64_t{0},
                         [](std::uint64_t sum, const stored_file& f) { return sum + f.size_bytes; });
}

/// Entries hold code that this process will run.
void check_trusted(const struct stat& status) {
  if (!S_ISREG(status.st_mode)) throw error{errc::invalid, "it is not a regular file"};
  if (status.st_uid != ::geteuid() && status.st_uid != 0) {
    throw error{errc::invalid, "it belongs to another user"};
  }
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) throw error{errc::invalid, "other users can write to it"};
  if (static_cast<std::uint64_t>(status.st_size) > max_program_bytes) {
    throw error{errc::invalid, "it is larger than any entry"};
  }
}

time_point modified(const struct stat& status) {
  return time_point{std::chrono::seconds{status.st_mtim.tv_sec} +
                    std::chrono::nanoseconds{status.st_mtim.tv_nsec}};
}

/// Calls `take` for each file that should go. A file that it declines still counts, so others go instead.
void offer_victims(std::span<stored_file> files, const retention& keep,
                   const std::function<bool(stored_file&)>& take) {
  const time_point abandoned = std::chrono::system_clock::now() - abandoned_after;
  std::uint64_t remaining = total_bytes(files);
  for (stored_file& f : files) {
    const bool expired = f.last_used < keep.used_since || (f.keys.empty() && f.last_used < abandoned);
    const std::uint64_t size_bytes = f.size_bytes;
    if ((expired || remaining > keep.max_bytes) && take(f)) remaining -= size_bytes;
  }
}

/// Another machine's clock may have stamped the files. Those from the future would never go, so they go
/// first, and the program that was just written goes last.
void order_for_eviction(std::vector<stored_file>& files, const digest& written) {
  const time_point future = std::chrono::system_clock::now() + tolerated_clock_skew;
  std::ranges::sort(files, {}, [&](const stored_file& f) {
    return std::tuple{std::ranges::count(f.keys, written) != 0, f.last_used <= future, f.last_used};
  });
}

/// Also corrects the tally.
void evict(const directory& cache, const file& tally, std::uint64_t max_bytes, const digest& written = {}) {
  const std::uint64_t counted = length_of(tally);
  std::vector<stored_file> files = cache.scan();
  order_for_eviction(files, written);
  std::uint64_t total = total_bytes(files);
  const std::uint64_t newest = files.empty() ? 0 : std::min(files.back().size_bytes, max_bytes);
  const std::uint64_t goal = total > max_bytes ? std::max(kept_by_eviction(max_bytes), newest) : max_bytes;
  offer_victims(files, {.max_bytes = goal}, [&](const stored_file& victim) {
    try {
      cache.remove({&victim, 1});
    } catch (const std::system_error&) {
      return false;
    }
    total -= victim.size_bytes;
    return true;
  });
  const std::uint64_t added_meanwhile = std::max(length_of(tally), counted) - counted;
  tally.resize(tally_units(total) + added_meanwhile);
}

}  // namespace

std::uint64_t room_for_entries(std::uint64_t max_bytes) { return max_bytes - tally_units(max_bytes); }

std::vector<stored_file> choose_victims(std::vector<stored_file> files, const retention& keep) {
  std::vector<stored_file> victims;
  offer_victims(files, keep, [&](stored_file& victim) {
    victims.push_back(std::move(victim));
    return true;
  });
  return victims;
}

fs::path directory::path_of(const digest& key) const { return path_ / key.hex().append(entry_suffix); }

std::optional<program> directory::read(const digest& key) const {
  const fs::path path = path_of(key);
  // A miss is common, and a process's first exception is slow.
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  const file in{path, O_RDONLY | O_NONBLOCK};
  check_trusted(in.status());
  program found = decode_program(in.read(max_program_bytes));
  if (std::ranges::find(found.entries, key, &entry::key) == found.entries.end()) {
    throw error{errc::invalid, "it holds other kernels than its name says"};
  }
  return found;
}

void directory::mark_used(const digest& key) const { touch(path_of(key)); }

bool directory::write(const program& compiled, std::uint64_t max_bytes) const {
  if (compiled.entries.empty()) return true;
  const std::uint64_t room = room_for_entries(max_bytes);
  const std::vector<std::byte> bytes = encode(compiled);
  if (bytes.size() > std::min(room, max_program_bytes)) return false;

  create_private_directories(path_);
  const file tally{path_ / tally_name, tally_flags};
  const bool never_counted = length_of(tally) == 0;
  // Counted first, so that a writer that dies leaves the tally too high and never too low.
  tally.write(std::vector<std::byte>(tally_units(bytes.size())));
  publish(bytes, compiled.entries);
  try {
    if (never_counted || length_of(tally) * tally_unit_bytes > room)
      evict(*this, tally, room, compiled.entries.front().key);
  } catch (const std::system_error&) {
    // A cache that cannot be trimmed must not grow.
    for (const entry& each : compiled.entries) ::unlink(path_of(each.key).c_str());
    throw;
  }
  return true;
}

void directory::publish(std::span<const std::byte> bytes, std::span<const entry> entries) const {
  const temporary first{path_of(entries.front().key)};
  first.write(bytes, 0600);
  for (const entry& other : entries.subspan(1)) {
    const temporary name{path_of(other.key)};
    // Some file systems have no hard links.
    if (::link(first.path().c_str(), name.path().c_str()) != 0) name.write(bytes, 0600);
    name.publish();
  }
  first.publish();
}

std::vector<stored_file> directory::scan(const key_test& wanted) const {
  if (!fs::exists(path_)) return {};
  std::vector<stored_file> files;
  std::map<ino_t, std::size_t> shared;
  for (const fs::directory_entry& item : fs::directory_iterator{path_}) {
    const std::string name = item.path().filename();
    const std::optional<digest> key = digest::from_hex(std::string_view{name}.substr(0, digest::digits));
    if (!key || (wanted && !wanted(*key))) continue;
    const std::string_view rest = std::string_view{name}.substr(digest::digits);
    const bool published = rest == entry_suffix;
    if (!published && !(rest.starts_with(entry_suffix) && rest.ends_with(temporary::suffix))) continue;
    struct stat status{};
    if (::lstat(item.path().c_str(), &status) != 0) {
      if (errno == ENOENT || errno == ESTALE) continue;
      throw std::system_error{errno, std::generic_category(), item.path()};
    }
    if (S_ISDIR(status.st_mode)) continue;

    const std::size_t index =
        status.st_nlink > 1 ? shared.try_emplace(status.st_ino, files.size()).first->second : files.size();
    if (index == files.size()) {
      files.push_back({{},
                       {},
                       static_cast<std::uint64_t>(status.st_size),
                       modified(status),
                       std::max<nlink_t>(status.st_nlink, 1)});
    }
    if (published) {
      files[index].keys.push_back(*key);
    } else {
      files[index].temporaries.push_back(name);
    }
  }
  std::ranges::sort(files, {}, &stored_file::last_used);
  return files;
}

void directory::remove(std::span<const stored_file> files) const {
  for (const stored_file& f : files) {
    for (const digest& key : f.keys) fs::remove(path_of(key));
    for (const std::string& name : f.temporaries) fs::remove(path_ / name);
  }
}

void directory::recount() const {
  if (fs::exists(path_ / tally_name)) evict(*this, file{path_ / tally_name, tally_flags}, UINT64_MAX);
}

std::uint64_t directory::size_bytes() const {
  const fs::path tally = path_ / tally_name;
  return total_bytes(scan()) + (fs::is_regular_file(tally) ? fs::file_size(tally) : 0);
}

}  // namespace kerjit::jit::cache
