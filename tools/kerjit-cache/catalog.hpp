// Finding entries, in the cache or in a bundle.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "jit/cache/directory.hpp"
#include "tools/kerjit-cache/commands.hpp"

namespace kerjit::tool {

namespace cache = jit::cache;

/// For any number that a file may hold.
cache::time_point stored_time(std::int64_t since_1970_us);

struct found_entry {
  std::shared_ptr<const cache::program> program;
  const cache::entry* entry = nullptr;
  cache::time_point last_used;
  std::uint64_t size_bytes = 0;  ///< Its share of its file.

  [[nodiscard]] const std::string& name() const { return entry->metadata.name; }
  [[nodiscard]] std::string short_key() const { return entry->key.hex().substr(0, 12); }
  [[nodiscard]] cache::time_point created() const;
  /// Its share of its program's.
  [[nodiscard]] double compile_ms() const;
};

struct damaged_entry {
  cache::digest key;
  std::string cause;
};

/// As `entry_filter::name` says.
bool name_matches(const std::string& pattern, const std::string& name);

/// Throws if the settings name no directory, or name something else.
cache::directory directory_of(const context& c);

/// The cache's or the bundle's path.
std::string place_of(const context& c);

/// Visits each sound entry that matches, holding one program at a time. Returns those that cannot be read,
/// and those for which `visit` throws kerjit::error.
std::vector<damaged_entry> for_each_entry(const context& c, const entry_filter& filter,
                                          const std::function<void(const found_entry&)>& visit);

/// Tells standard error, if there are any.
void mention(const std::vector<damaged_entry>& damaged);

/// The newest entry of the kernel with this name, or the one whose key starts so. Throws negative_answer.
found_entry find_entry(const context& c, const std::string& which);

/// The entry's IR. Throws errc::invalid if that is not valid, or contradicts the entry's key.
ir::function checked_ir(const cache::program& compiled, const cache::entry& e);

/// A target that code can be built for in its absence, such as "sm_90".
std::optional<jit::target> parse_target(std::string_view text);

}  // namespace kerjit::tool
