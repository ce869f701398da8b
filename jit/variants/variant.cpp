#include "jit/variants/variant.hpp"

#include <fmt/core.h>

namespace kerjit::jit {

std::string describe(const launch_facts& facts) {
  std::string text;
  const auto add = [&](bool holds, std::string_view fact) {
    if (holds) text += fmt::format("{}{}", text.empty() ? "" : ", ", fact);
  };
  add(facts.small, "small");
  add(facts.has_offset, "offset");
  add(facts.unit_strides != 0, fmt::format("unit strides {:#b}", facts.unit_strides));
  add(facts.equal_strides != 0, fmt::format("equal strides {:#b}", facts.equal_strides));
  add(facts.column_major != 0, fmt::format("column-major {:#b}", facts.column_major));
  add(facts.aligned_starts != 0, fmt::format("aligned starts {:#b}", facts.aligned_starts));
  add(facts.aligned_ends != 0, fmt::format("aligned ends {:#b}", facts.aligned_ends));
  add((facts.tile_hints & splits_sectors) != 0, "split sectors");
  add((facts.tile_hints & has_pair_products) != 0, "pair products");
  add(facts.disjoint, "disjoint");
  add(facts.coarsening == coarsening::packed, "packed");
  add(facts.coarsening == coarsening::spread, "spread");
  add(facts.coarsening == coarsening::rows, "walking rows");
  add(facts.coarsening == coarsening::planes, "walking planes");
  add(facts.aligned_rows, "aligned rows");
  add(facts.folded_grid, "folded grid");
  add(facts.side_by_side != 0, "side by side");
  add(facts.local_size[0] != 0,
      fmt::format("groups of {}x{}x{}", facts.local_size[2], facts.local_size[1], facts.local_size[0]));
  return text.empty() ? "general" : text;
}

}  // namespace kerjit::jit
