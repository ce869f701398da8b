// The tuning command: what autotuning has found, and forgetting it.
#include <fmt/format.h>
#include <kerjit/error.hpp>

#include <algorithm>

#include "jit/cache/tuning.hpp"
#include "tools/kerjit-cache/catalog.hpp"
#include "tools/kerjit-cache/description.hpp"
#include "tools/kerjit-cache/terminal.hpp"

namespace kerjit::tool {
namespace {

std::pair<std::uint64_t, std::uint64_t> bounds_of(std::uint32_t bits) {
  return {(std::uint64_t{1} << bits) / 2, (std::uint64_t{1} << bits) - 1};
}

std::string sizes_of(const cache::tuning& result) {
  std::vector<std::string> sides;
  for (const std::uint32_t bits : result.size_class)
    sides.push_back(fmt::format("{}-{}", bounds_of(bits).first, bounds_of(bits).second));
  return fmt::to_string(fmt::join(sides, " x "));
}

std::string time_of(const cache::timed_candidate& one) {
  return one.nanoseconds == 0 ? "-" : fmt::format("{:.1f} us", static_cast<double>(one.nanoseconds) / 1e3);
}

json json_of(const cache::digest& key, const cache::tuning& result) {
  json sizes = json::array();
  for (const std::uint32_t bits : result.size_class)
    sizes.push_back({{"from", bounds_of(bits).first}, {"to", bounds_of(bits).second}});
  json candidates = json::array();
  for (const cache::timed_candidate& one : result.candidates)
    candidates.push_back(
        {{"values", one.values}, {"nanoseconds", one.nanoseconds}, {"refusal", one.refusal}});
  return {{"key", key.hex()},
          {"name", result.kernel},
          {"device", result.device},
          {"sizes", sizes},
          {"created", timestamp(stored_time(result.created_us))},
          {"winner", result.candidates[result.winner].values},
          {"candidates", candidates}};
}

void add_rows(table& rows, const cache::tuning& result, bool all) {
  const cache::timed_candidate& winner = result.candidates[result.winner];
  rows.add({shown_name(result.kernel), printable(result.device), sizes_of(result), time_of(winner),
            printable(winner.values)});
  if (!all) return;
  for (const cache::timed_candidate& one : result.candidates) {
    if (&one != &winner)
      rows.add({"", "", "", time_of(one),
                printable(one.values + (one.refusal.empty() ? "" : ": ") + one.refusal)});
  }
}

}  // namespace

exit_code tuning(const context& c, const tuning_options& options) {
  directory_of(c);
  const cache::tuning_directory folder{c.settings.cache_directory};
  const bool removes = options.remove && !options.dry_run;
  json list = json::array();
  table rows{"lllrl"};
  rows.add({"KERNEL", "DEVICE", "SIZES", "TIME", "CANDIDATE"});
  for (const cache::digest& key : folder.keys()) {
    try {
      const std::optional<cache::tuning> result = folder.read(key);
      if (!result || (options.filter.name && !name_matches(*options.filter.name, result->kernel))) continue;
      list.push_back(json_of(key, *result));
      add_rows(rows, *result, options.all);
    } catch (const std::runtime_error& damage) {
      print_note(fmt::format("the tuning result {} is damaged: {}", key.hex(), damage.what()));
      if (options.filter.name) continue;
    }
    if (removes) folder.remove(key);
  }
  if (c.json) {
    print_json({{"results", list}, {"removed", removes}});
    return exit_code::success;
  }
  if (!list.empty()) rows.print();
  const char* verb = removes ? "Removed " : "Would remove ";
  print_text(fmt::format("{}{}", options.remove ? verb : "",
                         count_of(list.size(), "tuning result", "tuning results")));
  return exit_code::success;
}

}  // namespace kerjit::tool
