// The commands that may delete: verify, trim and clear.
#include <fmt/core.h>

#include "jit/cache/start_marks.hpp"
#include "support/quantity.hpp"
#include "tools/kerjit-cache/description.hpp"
#include "tools/kerjit-cache/terminal.hpp"

namespace kerjit::tool {
namespace {

exit_code remove_all_but(const context& c, const cache::retention& keep, bool dry_run) {
  const cache::directory folder = directory_of(c);
  const std::vector<cache::stored_file> victims = cache::choose_victims(folder.scan(), keep);
  std::vector<std::string> keys;
  std::uint64_t size_bytes = 0;
  {
    progress line{"Removing files", victims.size()};
    for (const cache::stored_file& file : victims) {
      if (!dry_run) folder.remove({&file, 1});
      size_bytes += file.size_bytes;
      for (const cache::digest& key : file.keys) keys.push_back(key.hex());
      line.advance(1);
    }
  }
  if (!dry_run) folder.recount();
  if (c.json) {
    print_json({{"dry_run", dry_run}, {"entries", keys.size()}, {"size_bytes", size_bytes}, {"keys", keys}});
    return exit_code::success;
  }
  if (dry_run) {
    for (const std::string& key : keys) print_text(key);
  }
  print_text(fmt::format("{} {} ({}) from {}", dry_run ? "Would remove" : "Removed", entry_count(keys.size()),
                         support::format_size(size_bytes), place_of(c)));
  return exit_code::success;
}

}  // namespace

exit_code verify(const context& c, bool remove, bool dry_run) {
  std::size_t sound = 0;
  const std::vector<damaged_entry> damaged = for_each_entry(c, {}, [&](const found_entry& found) {
    checked_ir(*found.program, *found.entry);
    ++sound;
  });

  const bool removed = remove && !dry_run;
  json list = json::array();
  table rows{"ll"};
  cache::stored_file victims;
  for (const auto& [key, cause] : damaged) {
    list.push_back({{"key", key.hex()}, {"cause", cause}});
    rows.add({key.hex(), "damaged: " + cause});
    victims.keys.push_back(key);
  }
  if (removed) directory_of(c).remove({&victims, 1});
  if (c.json) {
    print_json({{"sound", sound}, {"damaged", list}, {"removed", removed}});
  } else {
    rows.print();
    const char* fate = !remove || damaged.empty() ? "" : removed ? " and removed" : " and would be removed";
    print_text(fmt::format("{} sound, {} damaged{}", entry_count(sound), damaged.size(), fate));
  }
  return damaged.empty() ? exit_code::success : exit_code::negative;
}

exit_code trim(const context& c, const trim_options& options) {
  cache::retention keep;
  if (options.older_than) keep.used_since = std::chrono::system_clock::now() - *options.older_than;
  if (options.max_bytes || !options.older_than) {
    keep.max_bytes = cache::room_for_entries(options.max_bytes.value_or(c.settings.cache_max_bytes));
  }
  return remove_all_but(c, keep, options.dry_run);
}

exit_code clear(const context& c, bool dry_run) {
  const exit_code result = remove_all_but(c, {.used_since = cache::time_point::max()}, dry_run);
  if (!dry_run) cache::start_marks{c.settings.cache_directory}.clear();
  return result;
}

}  // namespace kerjit::tool
