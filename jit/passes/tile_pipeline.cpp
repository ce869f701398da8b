#include "jit/passes/tile_pipeline.hpp"

#include <array>
#include <utility>

#include "jit/passes/portable/passes.hpp"
#include "jit/passes/tiles/cpu/passes.hpp"
#include "jit/passes/tiles/gpu/passes.hpp"
#include "jit/passes/tiles/passes.hpp"

namespace kerjit::jit::tiles {
namespace {

using enum necessity;

struct tiling {
  static constexpr ir::dialect dialect = ir::dialect::portable;

  ir::function f;
  const variant& wanted;
  const jit::target& target;
  capabilities has;
  bool is_checked;
  thread_layout layout{};
  gpu::allowance allowed{};
};

bool has_threads(const tiling& t) { return t.has.item_threads; }
bool has_lanes(const tiling& t) { return !t.has.item_threads; }
bool may_be_fast(const tiling& t) { return has_threads(t) && !t.is_checked; }

/// A step that only allows the GPU's lowering something, so that it can be switched off by name.
template <void (*Allow)(gpu::allowance&, const capabilities&)>
constexpr pass<tiling> allowing(std::string_view name) {
  const auto allow = [](tiling& t) {
    Allow(t.allowed, t.has);
    return std::move(t.f);
  };
  return {name, optional, allow, may_be_fast, nullptr, false};
}

void allow_warp_products(gpu::allowance& a, const capabilities& has) {
  a.hardware.product_types = has.tiles.product_types;
}
void allow_group_products(gpu::allowance& a, const capabilities& has) {
  a.hardware.group_products = has.tiles.group_products;
}
void allow_async_copies(gpu::allowance& a, const capabilities& has) {
  a.hardware.async_copies = has.tiles.async_copies;
}
void allow_tensor_copies(gpu::allowance& a, const capabilities& has) {
  a.hardware.tensor_copies = has.tiles.tensor_copies;
}
void allow_producer(gpu::allowance& a, const capabilities& has) { a.producer = has.tiles.async_copies; }
void allow_persistence(gpu::allowance& a, const capabilities& /*has*/) { a.persistence = true; }

/// Rows that split sectors cost the second-level cache twice as many requests. Others gain nothing from
/// pairs.
ir::function allow_pairs(tiling& t) {
  t.allowed.pairs = t.allowed.hardware.group_products && (t.wanted.facts.tile_hints & splits_sectors) != 0;
  return std::move(t.f);
}

ir::function settle(tiling& t) {
  check_clusters(t.f);
  ir::function settled = settle_shapes(t.f);
  t.layout = choose_layout(settled, shapes{settled});
  return settled;
}

// clang-format off
constexpr auto tile_steps = std::to_array<pass<tiling>>({
    {"specialize", required, [](tiling& t) { return passes::specialize(t.f, t.wanted, t.target); }},
    {"fix_strides", required, [](tiling& t) { return passes::fix_strides(t.f, t.wanted.facts); }},
    {"fix_launch_shape", required, [](tiling& t) { return passes::fix_launch_shape(t.f, t.wanted.facts); }},
    {"cancel_terms", required, [](tiling& t) { return cancel_terms(t.f); }},
    {"enclose_program", required, [](tiling& t) { return enclose_program(t.f); }},
    {"order_accesses", required, [](tiling& t) { return order_accesses(t.f, t.wanted.facts.disjoint); }},
    {.name = "settle_shapes", .need = required, .rewrite = settle, .simplifies = false},

    {"orient_tiles", required, [](tiling& t) { return cpu::orient_tiles(t.f, (t.wanted.facts.tile_hints & has_pair_products) != 0); },
     has_lanes, nullptr, false},
    {"lower_tiles", required,
     [](tiling& t) {
       return cpu::lower_tiles(t.f, t.layout, {t.has.tiles.vector_lanes, t.has.tiles.vector_registers}, t.is_checked);
     },
     has_lanes},

    allowing<allow_warp_products>("use_matrix_instructions"),
    allowing<allow_group_products>("use_warpgroups"),
    allowing<allow_async_copies>("use_async_copies"),
    allowing<allow_tensor_copies>("use_tensor_copies"),
    allowing<allow_producer>("use_producer"),
    allowing<allow_persistence>("use_persistence"),
    {.name = "use_pairs", .need = optional, .rewrite = allow_pairs, .applies = may_be_fast, .simplifies = false},
    {"stream_rows", optional, [](tiling& t) { return gpu::stream_rows(t.f, t.layout, t.wanted.facts.disjoint); },
     [](const tiling& t) { return has_threads(t) && !t.layout.has_products; }, nullptr, false},
    {"fit_tiles", required, [](tiling& t) { return gpu::fit_tiles(t.f, t.layout, t.allowed); }, has_threads, nullptr, false},
    {"lower_tiles", required, [](tiling& t) { return gpu::lower_tiles(t.f, t.layout, t.allowed, t.wanted.facts); },
     has_threads},
});
// clang-format on

}  // namespace

ir::function lower(const ir::function& canonical, const variant& wanted, const target& for_target,
                   bool is_checked, const pass_runner& runner) {
  tiling t{canonical, wanted, for_target, for_target.has(), is_checked};
  t.allowed = {.hardware = {.local_memory_bytes = t.has.tiles.local_memory_bytes},
               .clusters = t.has.clusters,
               .overlaps = t.has.overlap,
               .rounds_pairs = (t.has.extensions & ir::bit_of(ir::extension::round_bf16)) != 0,
               .wide_accesses = !is_checked};
  runner.run(tile_steps, t);
  return std::move(t.f);
}

void add_optional_passes(std::vector<std::string_view>& names) {
  add_optional_names<tiling>(tile_steps, names);
}

}  // namespace kerjit::jit::tiles
