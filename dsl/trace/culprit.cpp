#include "dsl/trace/culprit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <ranges>
#include <span>
#include <string>
#include <unordered_map>

namespace kerjit::trace {
namespace {

using detour = call_log::detour;

std::string place(detail::site where) { return fmt::format("{}:{}", where.file, where.line); }

route taking(std::span<const detour> detours, const std::vector<part>& parts) {
  std::unordered_map<std::uint64_t, int> passes;
  for (const detour& each : detours) passes[parts[each.part].name] = each.passes;
  return {.passes =
              [passes = std::move(passes)](const part& p) {
                const auto found = passes.find(p.name);
                return found == passes.end() ? 1 : found->second;
              },
          .repeats_until = std::numeric_limits<std::size_t>::max()};
}

/// Runs cannot be reproduced, so the culprit is one of the parts that were skipped, or none.
[[noreturn]] void refuse_outer_state(tracer& real, const call_log::difference& found) {
  std::vector<std::string> suspects;
  for (const detour& each : found.detours | std::views::reverse) {
    const std::string line = place(real.log.parts()[each.part].where);
    if (suspects.size() < 3 && std::ranges::count(suspects, line) == 0) suspects.push_back(line);
  }
  real.locate(found.where);
  real.refuse(fmt::format(
      "this line depends on a C++ object outside the lambda, which the lambda changes{}{}. That happens "
      "while tracing, and never on the device: use a var that is declared inside. If the change is meant, as "
      "with a generator of constants, give it the property traced_once",
      suspects.empty() ? "" : ", perhaps in the branch or loop at ", fmt::join(suspects, " or ")));
}

}  // namespace

void refuse_difference(tracer& real, const call_log::difference& found, const rerun& again) {
  const std::vector<part>& parts = real.log.parts();
  detail::site reader = found.where;
  const auto differs = [&](std::span<const detour> detours) {
    const std::optional<call_log::difference> seen = again(taking(detours, parts));
    if (seen) reader = seen->where;
    return seen.has_value();
  };
  std::vector<detour> detours = found.detours;
  if (differs({}) || !differs(detours)) refuse_outer_state(real, found);

  // The shortest run of detours that shows it ends with the culprit, unless one inside that is enough.
  detour culprit{};
  std::size_t innocent = 0;
  do {
    for (std::size_t enough = detours.size(); enough - innocent > 1;) {
      const std::size_t middle = (innocent + enough) / 2;
      (differs(std::span{detours}.first(middle)) ? enough : innocent) = middle;
    }
    culprit = detours[innocent];
    detours.resize(innocent);
    for (std::uint32_t n = culprit.part; n < parts.size() && culprit.passes == 0; ++n) {
      if (parts[n].parent == culprit.part) detours.push_back({n, 0});
    }
  } while (detours.size() > innocent && differs(detours));

  const part& guilty = parts[culprit.part];
  const bool is_loop = guilty.is == part::kind::loop;
  real.locate(guilty.where);
  real.refuse(fmt::format(
      "{} changes a plain C++ object, and {} depends on it. That happens once, while tracing, {}: make the "
      "object a var, or a std::array of var or a private_array in place of a std::vector",
      is_loop                              ? "this traced loop"
      : guilty.is == part::kind::first_arm ? "this branch"
                                           : "this branch's else",
      place(reader), is_loop ? "however often the loop runs" : "whichever way the test goes"));
}

}  // namespace kerjit::trace
