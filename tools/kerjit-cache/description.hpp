// An entry in words and as JSON.
#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <utility>
#include <vector>

#include "tools/kerjit-cache/catalog.hpp"

namespace kerjit::tool {

using json = nlohmann::ordered_json;

/// Prints only ASCII. Bytes of a name that are not UTF-8 become U+FFFD.
void print_json(const json& document);

/// What `list` says of an entry.
json summary_of(const found_entry& found);
/// What `show` says: the summary, and all else but the texts.
json details_of(const found_entry& found);

/// UTC, as "2027-01-31T09:30:00Z".
std::string timestamp(cache::time_point when);

/// For each `constant` parameter, its position among the parameters and its value in this variant.
std::vector<std::pair<std::size_t, std::string>> constants_of(const ir::function& f, const jit::variant& v);

/// The chosen texts, each after its name: "ir", "source" or "ptx".
std::vector<std::pair<std::string, std::string>> texts_of(const context& c, const found_entry& found,
                                                          text_choice choice);

/// Each leaf of the document under a path such as "usage.registers". A list of plain values is one leaf.
std::vector<std::pair<std::string, json>> leaves_of(const json& document);
/// Without JSON's quotes and brackets.
std::string plain_text(const json& leaf);

}  // namespace kerjit::tool
