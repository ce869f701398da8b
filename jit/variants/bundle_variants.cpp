#include "jit/variants/bundle_variants.hpp"

#include <algorithm>

namespace kerjit::jit {
namespace {

/// Assumes nothing about the arguments.
launch_facts general_facts(const request& r) {
  launch_facts general;
  if (r.target.has().fixed_local_size) general.local_size = r.variant.facts.local_size;
  return general;
}

/// What a launch finds of its offset and strides is the same on every device.
launch_facts with_layouts_of(const launch_facts& launched, launch_facts facts) {
  facts.has_offset = facts.small && launched.has_offset;
  facts.unit_strides = launched.unit_strides;
  facts.equal_strides = launched.equal_strides;
  facts.column_major = launched.column_major;
  facts.aligned_starts = facts.small ? launched.aligned_starts : 0;
  facts.aligned_ends = facts.small ? launched.aligned_ends : 0;
  facts.tile_hints = facts.small ? launched.tile_hints & splits_sectors : 0;
  return facts;
}

void add_new(std::vector<launch_facts>& list, const launch_facts& facts) {
  if (std::ranges::find(list, facts) == list.end()) list.push_back(facts);
}

}  // namespace

std::vector<launch_facts> facts_to_bundle(const request& launched) {
  std::vector list{general_facts(launched)};
  const capabilities has = launched.target.has();
  // A grid has room for 2^31 groups along x, but for only 65,535 along y and z.
  const ir::metadata& kernel = launched.kernel->function.metadata;
  if (has.limited_grid && kernel.rank > 1 && kernel.index != ir::index_kind::tiles)
    list.push_back({.folded_grid = true});
  if (!has.item_threads) return list;

  const variant_choices& choices = launched.kernel->choices;
  const auto add_typical = [&](coarsening sharing) {
    for (const bool disjoint : {false, choices.gains_from_disjoint})
      add_new(list, with_layouts_of(launched.variant.facts,
                                    {.small = true, .disjoint = disjoint, .coarsening = sharing}));
  };
  if (choices.items_per_thread > 1)
    add_typical(choices.streams.empty() ? coarsening::spread : coarsening::packed);
  if (choices.may_walk)
    add_typical(launched.kernel->function.metadata.rank == 2 ? coarsening::rows : coarsening::planes);
  // Short rows are not coarsened.
  if (choices.items_per_thread == 1 || launched.kernel->function.metadata.rank > 1)
    add_typical(coarsening::none);
  return list;
}

std::vector<launch_facts> weaker_facts(const request& wanted) {
  const launch_facts& own = wanted.variant.facts;
  if (own.side_by_side != 0) return {};
  std::vector list{own};
  if (own.tile_hints != 0) {
    request unhinted = wanted;
    unhinted.variant.facts.tile_hints = 0;
    std::ranges::copy(weaker_facts(unhinted), std::back_inserter(list));
    return list;
  }
  launch_facts facts = general_facts(wanted);
  facts.folded_grid = own.folded_grid;
  for (const coarsening sharing : {own.coarsening, coarsening::none}) {
    for (const bool small : {own.small, false}) {
      for (const bool disjoint : {own.disjoint, false}) {
        facts.coarsening = sharing;
        facts.small = small;
        facts.disjoint = disjoint;
        facts.has_offset = small && own.has_offset;
        add_new(list, with_layouts_of(own, facts));
        add_new(list, facts);
      }
    }
  }
  list.erase(list.begin());
  return list;
}

}  // namespace kerjit::jit
