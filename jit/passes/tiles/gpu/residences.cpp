#include "jit/passes/tiles/gpu/residences.hpp"

#include <algorithm>

namespace kerjit::jit::tiles::gpu {
namespace {

using ir::opcode;
using ir::value;

int rows_in_a_box(int rows) {
  int most = std::min(rows, 256);
  while (rows % most != 0) most -= 8;
  return most;
}

/// Of a map among the plan's, to which it is added if there is room.
std::optional<std::uint16_t> number_of(const ir::tensor_map& map, const ir::metadata& kernel, plan& chosen) {
  const auto index = static_cast<std::size_t>(std::ranges::find(chosen.maps, map) - chosen.maps.begin());
  if (index == ir::most_tensor_maps(kernel)) return std::nullopt;
  if (index == chosen.maps.size()) chosen.maps.push_back(map);
  return static_cast<std::uint16_t>(index);
}

class chooser {
 public:
  chooser(const survey& kernel, luxuries wanted) : k_{kernel}, f_{kernel.f}, wanted_{wanted} {
    chosen_.of.resize(f_.size());
    for (const value v : std::views::reverse(f_.values())) {
      if (f_[v].op == opcode::cluster_sum) first_meeting_ = std::min(v, k_.regions.outermost_loop[v]);
    }
  }

  /// Users come first, so that each value knows what is wanted of it.
  plan run() && {
    for (const value v : std::views::reverse(f_.values())) {
      if (f_[v].op == opcode::tile_load) choose_load(v);
      if (f_[v].op == opcode::tile_store) choose_store(v);
      if (f_[v].op != opcode::tile_load && f_[v].op != opcode::tile_transpose)
        chosen_.of[v].in_registers = true;
      for (std::size_t n = 0; n < f_[v].operand_count; ++n) note_operand(v, n);
    }
    return std::move(chosen_);
  }

 private:
  void note_operand(value v, std::size_t n) {
    const opcode op = f_[v].op;
    const value x = f_.operand(v, n);
    if (op == opcode::tile_product && n < 2) return note_factor(v, n);
    if (op == opcode::tile_transpose && !chosen_.of[v].in_registers) return;
    const bool rearranges = n == 0 && (op == opcode::tile_transpose || op == opcode::cluster_sum ||
                                       (op == opcode::tile_part && !k_.is_renaming(v)));
    const bool names_copied_rows = op == opcode::tile_load && f_[v].immediate == 1 &&
                                   n + 6 == f_[v].operand_count && chosen_.of[v].shared;
    if (rearranges || names_copied_rows) return share(x, v, std::nullopt);
    chosen_.of[x].in_registers = true;
  }

  void note_factor(value product, std::size_t n) {
    const value x = f_.operand(product, n);
    const value root = k_.root_of(x);
    const bool has_instruction = k_.allowed.hardware.multiplies(f_[x].type);
    const bool is_half = ir::size_of(f_[x].type) == 2;
    const bool is_fresh = root == x && f_[x].op != opcode::tile_load &&
                          k_.regions.loop_around[x] == k_.regions.loop_around[product];
    if (n == 0 && has_instruction && is_half && (is_fresh || !wanted_.shared_left_operands)) {
      chosen_.of[x].in_registers = chosen_.of[product].takes_left_from_registers = true;
      return;
    }
    // Only halves can be read across the depth.
    share(x, product, has_instruction && !is_half ? std::optional{(n == 1) == (root == x)} : std::nullopt);
  }

  void share(value x, value reader, std::optional<bool> flipped) {
    const value root = k_.root_of(x);
    residence& home = chosen_.of[root];
    if (!home.shared || flipped) {
      const shape own = k_.found.of(root);
      const bool lies_flipped = f_[root].op == opcode::tile_load && tile_access{f_, root}.is_column_major(f_);
      const bool is_line = own.rows == 1 || own.columns == 1;
      home.shared.emplace(own, f_[root].type, is_line ? own.rows > 1 : flipped.value_or(lies_flipped));
    }
    while (k_.regions.parent[reader] != k_.regions.parent[root])
      reader = k_.regions.end[k_.regions.parent[reader]];
    home.last_read = std::max(home.last_read, reader);
  }

  [[nodiscard]] bool may_run_ahead(value load) const {
    const auto is_late = [&](value x) { return k_.late.of[x] != 0; };
    return wanted_.producer && k_.allowed.producer && k_.layout.has_products && f_[load].immediate == 0 &&
           k_.late.unit[load] == ir::no_value && std::ranges::none_of(f_.operands(load), is_late) &&
           !k_.memory.may_change(load) && load < first_meeting_ &&
           (k_.allowed.clusters || first_meeting_ == ir::no_value);
  }

  void choose_load(value v) {
    residence& home = chosen_.of[v];
    const tile_access access{f_, v};
    if (may_run_ahead(v)) {
      const shared_tile tile = home.shared.value_or(shared_tile{access.shape, access.element, false});
      const tile_access stored = tile.is_flipped ? access.flipped() : access;
      const bool is_worth_it = wanted_.prefetches_all && k_.regions.loop_around[v] != ir::no_value &&
                               access.shape.columns > 1 && k_.arrays.of(stored) &&
                               k_.arrays.starts_at_multiple(stored, chunk_bytes / tile.element_bytes());
      if (home.shared || is_worth_it) {
        home.shared = tile;
        home.stages = 1;
        // A box is put at a multiple of 128 bytes.
        if (tile.stored.rows > 1 || tile.panels() == 1 || tile.panel_bytes == 128)
          home.engine = engine_for(stored, tile, rows_in_a_box(tile.stored.rows));
      }
    }
    home.last_read = std::max(home.last_read, v);
  }

  void choose_store(value v) {
    residence& home = chosen_.of[v];
    const tile_access access{f_, v};
    const shared_tile tile{access.shape, access.element, false};
    home.is_staged = wanted_.staged_stores && k_.allowed.wide_accesses && k_.layout.has_products &&
                     access.shape.rows > 1 && tile.used_bytes() % 32 == 0 && !access.gathers &&
                     access.element != ir::type::boolean && f_.integer(access.columns().stride) == 1;
    // Nothing waits for the engine's stores, and it may write the whole of a row's last chunk.
    const std::optional<aligned_source> source = k_.arrays.of(access);
    if (home.is_staged && source && source->has_aligned_ends && !ir::contains(f_, opcode::barrier))
      home.engine = engine_for(access, tile, access.shape.rows % 16 == 0 ? 16 : 8);
  }

  std::optional<engine_access> engine_for(const tile_access& access, const shared_tile& tile, int box_rows) {
    constexpr std::size_t most_dimensions = 5;
    const std::optional<aligned_source> source = k_.arrays.of(access);
    if (!k_.allowed.hardware.tensor_copies || !source || source->dimensions.size() > most_dimensions)
      return std::nullopt;
    const ir::tensor_map map{source->parameter, source->dimensions, static_cast<std::uint32_t>(box_rows),
                             static_cast<std::uint32_t>(tile.panel_bytes)};
    const std::optional<std::uint16_t> number = number_of(map, f_.metadata, chosen_);
    if (!number) return std::nullopt;
    return engine_access{*source, *number, box_rows,
                         k_.arrays.starts_at_multiple(access, chunk_bytes / tile.element_bytes())};
  }

  const survey& k_;
  const ir::function& f_;
  luxuries wanted_;
  plan chosen_;
  /// The producer must have ended before the groups of a cluster meet.
  value first_meeting_ = ir::no_value;
};

}  // namespace

plan choose_residences(const survey& kernel, luxuries wanted) { return chooser{kernel, wanted}.run(); }

void pair_loads(const survey& kernel, plan& chosen) {
  const ir::function& f = kernel.f;
  const auto is_id = [&](value v) { return f[v].op == opcode::global_id; };
  const dependence<char> own = dependents_of(f, is_id);
  const dependence<char> of_row = dependents_of(f, [&](value v) { return is_id(v) && f[v].immediate == 1; });
  for (const value v : f.values()) {
    residence& home = chosen.of[v];
    if (home.stages == 0 || !home.engine || !home.shared || home.shared->stored.rows % 16 != 0 ||
        own.unit[v] != ir::no_value || of_row.of[v] != 0)
      continue;
    ir::tensor_map halves = chosen.maps[home.engine->map];
    halves.box_rows = rows_in_a_box(home.shared->stored.rows / 2);
    if (const auto number = number_of(halves, f.metadata, chosen)) {
      home.engine->map = *number;
      home.engine->box_rows = static_cast<int>(halves.box_rows);
      home.is_paired = chosen.in_pairs = true;
    }
  }
}

}  // namespace kerjit::jit::tiles::gpu
