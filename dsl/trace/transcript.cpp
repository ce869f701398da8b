#include "dsl/trace/transcript.hpp"

#include <bit>
#include <map>

#include "dsl/trace/host_state.hpp"

namespace kerjit::trace {

std::vector<std::uint64_t> transcript_of(const detail::kernel_recipe& recipe) {
  ir::metadata metadata;
  metadata.name = recipe.outline.name;
  metadata.index = recipe.outline.index;
  metadata.rank = recipe.outline.rank;
  const std::unique_ptr<tracer> t =
      trace_faithfully({[&] { recipe.run(recipe.lambda); }, &metadata, recipe.traits});
  const graph& g = t->graph;
  std::vector<std::uint64_t> words{g.nodes.size(), g.statements.size(), g.strings.size()};
  words.reserve(8 * g.nodes.size());
  const auto pair = [](std::uint64_t high, std::uint32_t low) { return (high << 32) | low; };
  // Each run numbers its work-group memory anew.
  std::map<std::uint32_t, std::uint32_t> identities;
  for (node_id n = 0; n < g.nodes.size(); ++n) {
    const node& each = g.nodes[n];
    std::uint64_t immediate = each.immediate;
    if (each.op == ir::opcode::local_memory) {
      const auto tag = std::bit_cast<ir::allocation>(immediate);
      immediate = pair(tag.alignment, identities.try_emplace(tag.identity, n).first->second);
    }
    const auto kind = (static_cast<std::uint32_t>(each.op) << 16) |
                      (static_cast<std::uint32_t>(each.role) << 8) | static_cast<std::uint32_t>(each.type);
    words.insert(words.end(), {pair(kind, each.operand_count), pair(each.epoch, each.text), immediate});
    for (const node_id operand : g.operands(n)) words.push_back(operand);
  }
  words.insert(words.end(), g.statements.begin(), g.statements.end());
  for (const std::string& text : g.strings) {
    words.push_back(text.size());
    const std::size_t first = words.size();
    words.resize(first + (text.size() / 8) + 1);
    text.copy(reinterpret_cast<char*>(&words[first]), text.size());
  }
  return words;
}

}  // namespace kerjit::trace
