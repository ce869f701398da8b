// Each pass by name, as the files in cases/ call for it.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::test {

/// The words after a pass's name, such as "small" or "budget=20".
struct stated_facts {
  [[nodiscard]] bool has(std::string_view word) const { return std::ranges::count(words, word) != 0; }
  [[nodiscard]] std::uint32_t number(const std::string& name, std::uint32_t otherwise = 0) const;

  std::vector<std::string> words;
};

struct named_pass {
  std::function<ir::function(const ir::function&, const stated_facts&)> run;
  /// As in the pipeline, `simplify` runs on either side of most passes.
  bool takes_simplified = true;
  bool is_simplified_after = true;
};

const std::map<std::string, named_pass>& named_passes();

}  // namespace kerjit::test
