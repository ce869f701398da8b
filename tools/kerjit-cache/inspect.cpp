// The commands that only look: list, show, stats, config and check.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "jit/build_id.hpp"
#include "jit/engine/toolchain.hpp"
#include "support/quantity.hpp"
#include "tools/kerjit-cache/description.hpp"
#include "tools/kerjit-cache/terminal.hpp"

namespace kerjit::tool {
namespace {

struct sort_order {
  std::string_view name;
  /// Ascending order of this puts the newest, the largest or the first in the alphabet on top.
  json (*rank)(const found_entry&);
};

constexpr auto orders = std::to_array<sort_order>({
    {"used", [](const found_entry& e) -> json { return -e.last_used.time_since_epoch().count(); }},
    {"created", [](const found_entry& e) -> json { return -e.created().time_since_epoch().count(); }},
    {"name", [](const found_entry& e) -> json { return e.name(); }},
    {"target", [](const found_entry& e) -> json { return e.program->target.name; }},
    {"key", [](const found_entry& e) -> json { return e.entry->key.hex(); }},
    {"size", [](const found_entry& e) -> json { return -static_cast<double>(e.size_bytes); }},
    {"time", [](const found_entry& e) -> json { return -e.compile_ms(); }},
    {"registers", [](const found_entry& e) -> json { return -std::int64_t{e.entry->code.usage.registers}; }},
    {"spills", [](const found_entry& e) -> json { return -std::int64_t{e.entry->code.usage.spill_bytes}; }},
});

void print_summaries(const json& summaries) {
  table rows{"llllrrrrl"};
  rows.add({"KEY", "NAME", "TARGET", "VARIANT", "REGS", "SPILLS", "SIZE", "COMPILE", "LAST USED"});
  for (const json& e : summaries) {
    rows.add({plain_text(e["key"]).substr(0, 12), shown_name(plain_text(e["name"])), e["target"],
              e["variant"], plain_text(e["registers"]),
              e["registers"].is_null() ? "-" : plain_text(e["spill_bytes"]),
              support::format_size(e["size_bytes"]), fmt::format("{:.1f} ms", e["compile_ms"].get<double>()),
              e["last_used"]});
  }
  rows.print();
}

void print_parameters(const json& parameters) {
  table rows{"rlrl"};
  rows.add({"PARAMETER", "KIND", "ELEMENT BYTES", "ACCESS"});
  for (const auto& item : parameters.items()) {
    const json& p = item.value();
    std::string access;
    for (const char* flag : {"read", "written", "no_alias"}) {
      if (p[flag]) access += (access.empty() ? "" : ", ") + std::string{flag};
    }
    rows.add({item.key(), p["kind"], plain_text(p["element_bytes"]), access});
  }
  fmt::print("\n");
  rows.print();
}

/// Leaves out what is said twice, and the features and declarations that the kernel does not have.
void print_details(json details) {
  const json parameters = details["metadata"]["parameters"];
  json metadata = details["metadata"];
  for (const char* name : {"name", "parameters"}) metadata.erase(name);
  for (const char* name : {"facts", "metadata"}) details.erase(name);
  details["name"] = shown_name(plain_text(details["name"]));
  table rows{"ll"};
  for (const auto& [path, leaf] : leaves_of(details)) rows.add({path, plain_text(leaf)});
  for (const auto& [path, leaf] : leaves_of(metadata)) {
    const bool is_unset = leaf == false || leaf == 0 || leaf == json::array({0, 0, 0});
    if (!is_unset || path == "declared.contraction") rows.add({path, plain_text(leaf)});
  }
  rows.print();
  if (!parameters.empty()) print_parameters(parameters);
}

std::string_view or_none(const std::string& text) { return text.empty() ? "(none)" : std::string_view{text}; }

}  // namespace

std::vector<std::string> sort_orders() {
  std::vector<std::string> names;
  names.reserve(orders.size());
  for (const sort_order& order : orders) names.emplace_back(order.name);
  return names;
}

exit_code list(const context& c, const list_options& options) {
  const auto rank = std::ranges::find(orders, options.sort, &sort_order::name)->rank;
  std::vector<std::pair<json, json>> ranked;
  mention(for_each_entry(c, options.filter, [&](const found_entry& found) {
    ranked.emplace_back(rank(found), summary_of(found));
  }));
  std::ranges::sort(ranked);  // A summary starts with its key, which settles ties.
  if (options.reverse) std::ranges::reverse(ranked);
  ranked.resize(std::min(ranked.size(), options.limit));
  json summaries = json::array();
  for (auto& [position, summary] : ranked) summaries.push_back(std::move(summary));

  if (c.json) {
    print_json(summaries);
  } else if (summaries.empty()) {
    const bool filtered = options.filter.name || !options.filter.target.empty();
    print_text(fmt::format("No {}entries in {}", filtered ? "matching " : "", place_of(c)));
  } else {
    print_summaries(summaries);
  }
  return exit_code::success;
}

exit_code show(const context& c, const std::string& which, text_choice texts) {
  const found_entry found = find_entry(c, which);
  const auto chosen = texts_of(c, found, texts);
  json details = details_of(found);
  if (c.json) {
    for (const auto& [name, text] : chosen) details[name] = text;
    print_json(details);
  } else if (chosen.empty()) {
    print_details(std::move(details));
  } else {
    for (const auto& [name, text] : chosen) print_text(text);
  }
  return exit_code::success;
}

exit_code stats(const context& c) {
  std::size_t entries = 0;
  std::size_t other_builds = 0;
  double compile_ms = 0;
  std::set<std::string> names;
  std::map<std::string, std::size_t> by_target;
  const std::vector<damaged_entry> damaged = for_each_entry(c, {}, [&](const found_entry& found) {
    ++entries;
    other_builds += found.program->build == jit::build_id() ? 0 : 1;
    compile_ms += found.compile_ms();
    names.insert(found.name());
    ++by_target[found.program->target.name];
  });
  const bool in_bundle = !c.bundle.empty();
  const std::uint64_t size_bytes = in_bundle ? file_size(c.bundle) : directory_of(c).size_bytes();
  if (c.json) {
    print_json({{"path", place_of(c)},
                {"entries", entries},
                {"kernels", names.size()},
                {"damaged", damaged.size()},
                {"from_other_builds", other_builds},
                {"size_bytes", size_bytes},
                {"max_size_bytes", in_bundle ? json() : json(c.settings.cache_max_bytes)},
                {"compile_ms", compile_ms},
                {"targets", by_target}});
    return exit_code::success;
  }
  table rows{"ll"};
  rows.add({"Path", place_of(c)});
  rows.add({"Size", support::format_size(size_bytes) +
                        (in_bundle ? "" : " of " + support::format_size(c.settings.cache_max_bytes))});
  rows.add({"Kernels", std::to_string(names.size())});
  rows.add({"Entries", std::to_string(entries)});
  for (const auto& [name, count] : by_target) rows.add({"  for " + name, std::to_string(count)});
  if (other_builds != 0) rows.add({"  from other kerjit builds", std::to_string(other_builds)});
  rows.add({"Damaged", std::to_string(damaged.size())});
  rows.add({"Spent compiling", fmt::format("{:.2f} s", compile_ms / 1000)});
  rows.print();
  return exit_code::success;
}

exit_code config(const context& c) {
  const jit::toolchain compilers = jit::toolchain::installed(c.settings);
  std::vector<support::setting_origin> values = c.settings.origins;
  values.push_back({"kerjit_build", std::string{jit::build_id()}, "built in"});
  for (const jit::backend which : jit::all_back_ends)
    values.push_back(
        {fmt::format("{}_compiler", jit::name_of(which)), compilers.identity(which), "detected"});
  json document;
  table rows{"lll"};
  rows.add({"SETTING", "VALUE", "FROM"});
  for (const auto& [variable, value, origin] : values) {
    document[variable] = {{"value", value}, {"origin", origin}};
    rows.add({variable, std::string{or_none(value)}, origin == variable ? "environment" : origin});
  }
  c.json ? print_json(document) : rows.print();
  return exit_code::success;
}

exit_code check(const context& c, const check_options& options) {
  std::size_t checked = 0;
  json failures = json::array();
  const std::vector<damaged_entry> damaged = for_each_entry(c, options.filter, [&](const found_entry& found) {
    if (!found.program->target.has().register_counts) return;
    ++checked;
    const jit::resource_usage& usage = found.entry->code.usage;
    if (usage.registers > options.max_registers.value_or(UINT32_MAX) ||
        (options.no_spills && usage.spill_bytes != 0)) {
      failures.push_back(summary_of(found));
    }
  });
  mention(damaged);
  if (c.json) {
    print_json({{"checked", checked}, {"damaged", damaged.size()}, {"failures", failures}});
  } else if (checked != 0) {
    if (!failures.empty()) print_summaries(failures);
    print_text(fmt::format("Checked {}: {} over the limits", entry_count(checked), failures.size()));
  }
  if (checked == 0) {
    throw negative_answer{
        fmt::format("{} has no GPU entries to check. Without a GPU, run `export FILE --target sm_90`, then "
                    "`check --bundle FILE`",
                    place_of(c))};
  }
  return failures.empty() && damaged.empty() ? exit_code::success : exit_code::negative;
}

}  // namespace kerjit::tool
