#include "tools/kerjit-cache/catalog.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <kerjit/error.hpp>

#include <algorithm>

#include "jit/build_id.hpp"
#include "jit/cache/bundle_file.hpp"
#include "jit/cache/ir_encoding.hpp"
#include "jit/cache/key.hpp"
#include "support/quantity.hpp"
#include "support/words.hpp"
#include "tools/kerjit-cache/terminal.hpp"

namespace kerjit::tool {
namespace {

using entry_visitor = std::function<void(const found_entry&)>;
using cache::key_test;

/// Runs `examine`, and notes the entry as damaged if that fails.
void examine_entry(const cache::digest& key, std::vector<damaged_entry>& damaged, const auto& examine) {
  try {
    examine();
  } catch (const std::system_error& failure) {
    damaged.push_back({key, "it cannot be read: " + failure.code().message()});
  } catch (const error& failure) {
    damaged.push_back({key, failure.what()});
  }
}

std::vector<damaged_entry> visit_bundle(const std::filesystem::path& path, const key_test& wanted,
                                        const entry_visitor& visit) {
  std::vector<damaged_entry> damaged;
  cache::bundle shipped = cache::read_bundle(path);
  progress line{"Reading programs", shipped.programs.size()};
  for (cache::program& stored : shipped.programs) {
    const std::uint64_t size_bytes = cache::encode(stored).size();
    found_entry found{std::make_shared<const cache::program>(std::move(stored)), nullptr, {}, 0};
    found.last_used = found.created();
    for (const cache::entry& e : found.program->entries) {
      found.entry = &e;
      found.size_bytes = size_bytes / found.program->entries.size();
      if (!wanted || wanted(e.key)) examine_entry(e.key, damaged, [&] { visit(found); });
    }
    line.advance(1);
  }
  return damaged;
}

/// Points `found` at the entry, reading its file unless `found` holds that already. False if it has gone.
bool locate(const cache::directory& folder, const cache::digest& key, found_entry& found) {
  const auto in_hand = [&] { return std::ranges::find(found.program->entries, key, &cache::entry::key); };
  if (!found.program || in_hand() == found.program->entries.end()) {
    std::optional<cache::program> stored = folder.read(key);
    if (!stored) return false;
    found.program = std::make_shared<const cache::program>(std::move(*stored));
  }
  found.entry = &*in_hand();
  return true;
}

/// Without `wanted`, all.
std::vector<damaged_entry> visit_entries(const context& c, const key_test& wanted,
                                         const entry_visitor& visit) {
  if (!c.bundle.empty()) return visit_bundle(c.bundle, wanted, visit);
  std::vector<damaged_entry> damaged;
  const cache::directory folder = directory_of(c);
  const std::vector<cache::stored_file> files = folder.scan(wanted);
  progress line{"Reading files", files.size()};
  for (const cache::stored_file& file : files) {
    const std::size_t sharers = wanted ? file.links : std::max(file.keys.size(), 1UL);
    found_entry found{nullptr, nullptr, file.last_used, file.size_bytes / sharers};
    for (const cache::digest& key : file.keys) {
      examine_entry(key, damaged, [&] {
        if (locate(folder, key, found)) visit(found);
      });
    }
    line.advance(1);
  }
  return damaged;
}

bool target_matches(const std::string& text, const jit::target& t) {
  const std::string word = support::normalized(text);
  return word.empty() || word == t.name || word == jit::name_of(t.backend) || parse_target(word) == t;
}

std::optional<found_entry> find_by_name(const context& c, const std::string& name) {
  std::optional<found_entry> newest;
  std::size_t count = 0;
  visit_entries(c, nullptr, [&](const found_entry& found) {
    if (found.name() != name) return;
    ++count;
    if (!newest || found.created() > newest->created()) newest = found;
  });
  if (count > 1) {
    print_note(fmt::format("{} entries are named {}; taking the newest, {}", count, shown_name(name),
                           newest->short_key()));
  }
  return newest;
}

std::optional<found_entry> find_by_prefix(const context& c, const std::string& prefix) {
  std::optional<found_entry> match;
  std::size_t count = 0;
  std::string candidates;
  const auto has_prefix = [&](const cache::digest& key) {
    return !prefix.empty() && key.hex().starts_with(prefix);
  };
  const std::vector<damaged_entry> damaged = visit_entries(c, has_prefix, [&](const found_entry& found) {
    match = found;
    if (++count <= 10)
      candidates += fmt::format("\n  {}  {}", found.entry->key.hex(), shown_name(found.name()));
  });
  if (count > 1) throw negative_answer{fmt::format("{} keys start with {}:{}", count, prefix, candidates)};
  if (!match && !damaged.empty()) {
    throw negative_answer{fmt::format("entry {} is damaged: {}", damaged[0].key.hex(), damaged[0].cause)};
  }
  return match;
}

}  // namespace

cache::time_point stored_time(std::int64_t since_1970_us) {
  constexpr std::int64_t latest_us = INT64_MAX / 1000;
  return cache::time_point{std::chrono::microseconds{std::clamp<std::int64_t>(since_1970_us, 0, latest_us)}};
}

cache::time_point found_entry::created() const { return stored_time(program->created_us); }

double found_entry::compile_ms() const {
  return static_cast<double>(program->compile_us) / static_cast<double>(1000 * program->entries.size());
}

bool name_matches(const std::string& pattern, const std::string& name) {
  if (pattern.empty() || pattern == name) return pattern == name;
  if (pattern.find_first_of("*?") != std::string::npos)
    return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  return name.find(pattern) != std::string::npos;
}

cache::directory directory_of(const context& c) {
  const std::filesystem::path& root = c.settings.cache_directory;
  if (root.empty())
    throw error{errc::invalid, "there is no cache folder: give --dir, or set KERJIT_CACHE_DIR"};
  if (exists(root) && !is_directory(root)) {
    throw error{errc::invalid, root.string() + " is not a folder; to look into a bundle, use --bundle"};
  }
  return cache::directory{root};
}

std::string place_of(const context& c) { return c.bundle.empty() ? c.settings.cache_directory : c.bundle; }

std::vector<damaged_entry> for_each_entry(const context& c, const entry_filter& filter,
                                          const entry_visitor& visit) {
  return visit_entries(c, nullptr, [&](const found_entry& found) {
    const bool named = !filter.name || name_matches(*filter.name, found.name());
    if (named && target_matches(filter.target, found.program->target)) visit(found);
  });
}

void mention(const std::vector<damaged_entry>& damaged) {
  if (damaged.empty()) return;
  print_note(fmt::format("left out {}; `kerjit-cache verify` says more",
                         count_of(damaged.size(), "damaged entry", "damaged entries")));
}

found_entry find_entry(const context& c, const std::string& which) {
  // A short word such as "add" is more likely a name than the start of a key.
  const bool key_first = which.size() >= 8;
  const std::string prefix = support::normalized(which);
  std::optional<found_entry> found = key_first ? find_by_prefix(c, prefix) : find_by_name(c, which);
  if (!found) found = key_first ? find_by_name(c, which) : find_by_prefix(c, prefix);
  if (found) return *found;
  throw negative_answer{fmt::format("no entry in {} has the name or key {}", place_of(c), shown_name(which))};
}

ir::function checked_ir(const cache::program& compiled, const cache::entry& e) {
  ir::function f = cache::decode_ir(e.canonical_ir);
  std::size_t constant_bytes = 0;
  for (const ir::parameter& p : f.metadata.parameters) {
    if (p.kind == ir::parameter_kind::constant) constant_bytes += p.size_bytes;
  }
  if (constant_bytes != e.variant.constants.size()) {
    throw error{errc::invalid, "its constants do not match its parameters"};
  }
  if (compiled.build == jit::build_id() &&
      cache::key_of(f, e.variant, compiled.target, compiled.options) != e.key) {
    throw error{errc::invalid, "its key does not match its contents"};
  }
  return f;
}

std::optional<jit::target> parse_target(std::string_view text) {
  for (const jit::backend which : jit::all_back_ends) {
    if (auto named = jit::traits_of(which).cross_target(text)) return named;
  }
  return std::nullopt;
}

}  // namespace kerjit::tool
