// The commands that compare entries: why and diff.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "dsl/ir/print.hpp"
#include "jit/cache/ir_encoding.hpp"
#include "jit/checks/checks.hpp"
#include "tools/kerjit-cache/description.hpp"
#include "tools/kerjit-cache/line_diff.hpp"
#include "tools/kerjit-cache/terminal.hpp"

namespace kerjit::tool {
namespace {

struct difference {
  std::string kind;  ///< One word, for scripts.
  std::string what;
  std::string before;
  std::string after;
};

/// An entry with its IR.
struct subject {
  explicit subject(const found_entry& e) : found{e}, function{checked_ir(*e.program, *e.entry)} {}

  found_entry found;
  ir::function function;
};

/// The constants that were captured or written in the kernel, if they are all that differs.
std::optional<std::vector<difference>> changed_literals(ir::function before, const ir::function& after) {
  constexpr std::size_t most_listed = 8;
  if (before.size() != after.size()) return std::nullopt;
  std::vector<difference> found;
  for (const ir::value v : after.values()) {
    ir::instruction& was = before.instructions[v];
    const ir::instruction& now = after[v];
    if (was.op != ir::opcode::constant || now.op != was.op || was.immediate == now.immediate) continue;
    const bool has_line = !after.locations[now.location].file.empty();
    found.push_back({"literal", "a captured or literal value" + (has_line ? " at " + after.where(v) : ""),
                     ir::format_value(was.type, was.immediate), ir::format_value(now.type, now.immediate)});
    was.immediate = now.immediate;
  }
  if (found.size() > most_listed || cache::digest_of(before) != cache::digest_of(after)) return std::nullopt;
  return found;
}

std::string outline_of(const ir::function& f) {
  return fmt::format("{}, {} (IR {})", count_of(f.metadata.parameters.size(), "parameter", "parameters"),
                     count_of(f.size(), "instruction", "instructions"),
                     cache::digest_of(f).hex().substr(0, 6));
}

std::string access_of(jit::coarsening sharing) {
  if (sharing == jit::coarsening::none) return "one item per thread";
  if (jit::walks(sharing))
    return sharing == jit::coarsening::rows ? "any, with threads that walk rows"
                                            : "any, with threads that walk planes";
  return sharing == jit::coarsening::packed ? "aligned alike (packed)" : "not aligned alike (spread)";
}

std::vector<difference> differences(const subject& earlier, const subject& later) {
  auto literals = changed_literals(earlier.function, later.function);
  std::vector<difference> found = literals.value_or(std::vector<difference>{});
  const auto compare = [&](const char* kind, const std::string& what, const auto& text_of) {
    std::string before{text_of(earlier)};
    std::string after{text_of(later)};
    if (before != after) found.push_back({kind, what, std::move(before), std::move(after)});
  };
  using side = const subject&;
  if (literals) {
    const auto before = constants_of(earlier.function, earlier.found.entry->variant);
    const auto after = constants_of(later.function, later.found.entry->variant);
    for (std::size_t n = 0; n < after.size(); ++n) {
      if (before[n] == after[n]) continue;
      found.push_back({"constant", fmt::format("constant parameter {}", after[n].first), before[n].second,
                       after[n].second});
    }
  } else {
    compare("code", "the kernel's code", [](side s) { return outline_of(s.function); });
  }
  const auto facts = [](side s) { return s.found.entry->variant.facts; };
  compare("alignment", "the arguments' alignment", [&](side s) { return access_of(facts(s).coarsening); });
  compare("aliasing", "overlap of arguments",
          [&](side s) { return facts(s).disjoint ? "none" : "possible"; });
  compare("index_width", "index width", [&](side s) { return facts(s).small ? "32 bits" : "64 bits"; });
  compare("offset", "the global offset",
          [&](side s) { return facts(s).has_offset ? "small" : "none, or large"; });
  compare("strides", "the mdspans' strides", [&](side s) {
    return jit::describe({.unit_strides = facts(s).unit_strides, .equal_strides = facts(s).equal_strides});
  });
  compare("grid", "the grid", [&](side s) { return facts(s).folded_grid ? "folded" : "direct"; });
  compare("work_group_size", "work-group size", [&](side s) {
    const auto [x, y, z] = facts(s).local_size;
    return x == 0 ? "any" : fmt::format("{}x{}x{}", z, y, x);
  });
  compare("target", "the target", [](side s) { return s.found.program->target.name; });
  compare("option", "KERJIT_DISABLE_PASSES",
          [](side s) { return plain_text(s.found.program->options.disabled_passes); });
  compare("checks", "KERJIT_CHECK",
          [](side s) { return jit::checks::describe(s.found.program->options.checks); });
  compare("line_info", "KERJIT_LINE_INFO",
          [](side s) { return s.found.program->options.line_info ? "on" : "off"; });
  compare("build", "the kerjit build", [](side s) { return s.found.program->build; });
  if (earlier.found.program->target.backend == later.found.program->target.backend) {
    compare("compiler", "the compiler", [](side s) { return s.found.program->compiler; });
  }
  return found;
}

struct explanation {
  std::optional<found_entry> nearest;
  std::vector<difference> reasons;

  /// The same code is nearer than any other; then the fewest reasons; then the latest.
  [[nodiscard]] auto distance() const {
    const bool other_code = !reasons.empty() && reasons.front().kind == "code";
    return std::tuple{other_code, reasons.size(), -nearest->created().time_since_epoch().count()};
  }
};

explanation explain(const context& c, const subject& asked) {
  const cache::entry& e = *asked.found.entry;
  // The key was the same, so the earlier entry was overwritten.
  if (!e.replaced_compiler.empty()) {
    return {asked.found, {{"compiler", "the compiler", e.replaced_compiler, asked.found.program->compiler}}};
  }
  explanation best;
  mention(for_each_entry(c, {e.metadata.name, ""}, [&](const found_entry& other) {
    if (other.name() != e.metadata.name || other.entry->key == e.key ||
        other.created() > asked.found.created())
      return;
    explanation candidate{other, differences(subject{other}, asked)};
    if (!best.nearest || candidate.distance() < best.distance()) best = std::move(candidate);
  }));
  return best;
}

json as_json(const std::vector<difference>& list) {
  json result = json::array();
  for (const difference& d : list) {
    result.push_back({{"kind", d.kind}, {"what", d.what}, {"before", d.before}, {"after", d.after}});
  }
  return result;
}

void print_differences(const std::vector<difference>& list) {
  table rows{"llll"};
  for (const difference& d : list) rows.add({"  " + d.what, d.before, "->", d.after});
  rows.print();
}

/// What the entries' details say differently, but for their identity and history.
std::vector<difference> changed_details(const found_entry& a, const found_entry& b) {
  std::map<std::string, difference> by_path;
  for (const auto& [found, side] : {std::pair{&a, &difference::before}, std::pair{&b, &difference::after}}) {
    json details = details_of(*found);
    for (const char* name :
         {"key", "name", "symbol", "facts", "created", "last_used", "size_bytes", "compile_ms"}) {
      details.erase(name);
    }
    for (const auto& [path, leaf] : leaves_of(details)) {
      by_path.try_emplace(path, difference{"detail", path, "-", "-"}).first->second.*side = plain_text(leaf);
    }
  }
  std::vector<difference> changed;
  for (auto& [path, d] : by_path) {
    if (d.before != d.after) changed.push_back(std::move(d));
  }
  return changed;
}

}  // namespace

exit_code why(const context& c, const std::string& which) {
  const subject asked{find_entry(c, which)};
  const auto [nearest, reasons] = explain(c, asked);
  const std::string title = fmt::format("{} ({})", shown_name(asked.found.name()), asked.found.short_key());
  if (c.json) {
    print_json({{"key", asked.found.entry->key.hex()},
                {"name", asked.found.name()},
                {"nearest", nearest ? json(nearest->entry->key.hex()) : json()},
                {"differences", as_json(reasons)}});
  } else if (!nearest) {
    print_text(title + " is the first entry of this kernel, or the earlier ones have been removed.");
  } else if (nearest->entry->key == asked.found.entry->key) {
    print_text(title + " replaced an entry with the same key:");
    print_differences(reasons);
  } else {
    print_text(fmt::format("{} differs from {}, compiled {}, in:", title, nearest->short_key(),
                           timestamp(nearest->created())));
    print_differences(reasons);
    if (!reasons.empty() && reasons.front().kind == "code") {
      print_text(
          fmt::format("To see how: kerjit-cache diff {} {}", nearest->short_key(), asked.found.short_key()));
    }
  }
  return exit_code::success;
}

exit_code diff(const context& c, const std::string& first, const std::string& second, text_choice texts) {
  const found_entry a = find_entry(c, first);
  const found_entry b = find_entry(c, second);
  if (!texts.source && !texts.ptx) texts.ir = true;
  const std::vector<difference> changed = changed_details(a, b);
  json document{
      {"first", a.entry->key.hex()}, {"second", b.entry->key.hex()}, {"differences", as_json(changed)}};
  if (!c.json) print_differences(changed);
  const auto before = texts_of(c, a, texts);
  const auto after = texts_of(c, b, texts);
  for (std::size_t n = 0; n < before.size(); ++n) {
    const std::string& name = before[n].first;
    const std::string hunks = line_diff(before[n].second, after[n].second);
    document[name] = hunks;
    if (c.json) continue;
    print_text(hunks.empty()
                   ? fmt::format("No difference in {}.", name)
                   : fmt::format("--- {0} {2}\n+++ {1} {2}\n{3}", a.short_key(), b.short_key(), name, hunks));
  }
  if (c.json) print_json(document);
  return exit_code::success;
}

}  // namespace kerjit::tool
