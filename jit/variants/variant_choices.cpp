#include "jit/variants/variant_choices.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "jit/analysis/describe.hpp"
#include "jit/analysis/uniformity.hpp"
#include "jit/analysis/weight.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;
using ir::value;

constexpr std::uint32_t access_bytes = 16;
/// Of the coarsened code. Beyond it the kernel is not bound by memory, and the compile takes too long.
constexpr std::uint64_t max_weight = 768;

bool is_own_id(const ir::function& f, value v) {
  for (;; v = f.operand(v, 0)) {
    const bool keeps_id = f[v].op == opcode::cast && ir::is_integer(f[v].type) && ir::size_of(f[v].type) >= 4;
    const bool adds_offset = f[v].op == opcode::add && f[f.operand(v, 1)].op == opcode::global_offset;
    if (!keeps_id && !adds_offset) return f[v].op == opcode::global_id && f[v].immediate == 0;
  }
}

/// What one more item per thread adds to the code; above `max_weight` if the kernel cannot be coarsened.
std::uint64_t weight_per_item(const ir::function& f) {
  std::uint64_t weight = 0;
  std::uint64_t copies = 1;
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    if (prevents_coarsening(op)) return max_weight + 1;
    // A branch's code stands once for items that agree, and once more for items that do not.
    if (ir::opens_region(op) || op == opcode::return_) ++copies;
    if (op == opcode::end) --copies;
    weight += copies * weight_of(f[v]);
  }
  return weight;
}

void plan_coarsening(const ir::function& f, const origins& pointers, variant_choices& choices) {
  const uniformity spreads{f};
  std::set<std::uint32_t> streams;
  std::uint32_t widest = 0;
  bool can_pack = f.metadata.rank == 1;
  std::vector<value> element_of(f.size());  // From a member's address to its element's.
  for (const value v : f.values()) {
    const bool is_member = f[v].op == opcode::address && f[f.operand(v, 1)].op == opcode::constant;
    element_of[v] = is_member ? element_of[f.operand(v, 0)] : v;
    const global_access access = global_access_of(f, pointers, v);
    if (!(access.reads || access.writes) || !spreads.of_value(f.operand(v, 0)).varies()) continue;
    const value address = f.operand(v, 0);
    const std::int32_t stream = stream_of(f, element_of[address]);
    if (stream >= 0) streams.insert(stream);
    // Packing would tear apart what neighbouring threads touch together. A gather has nothing to lose.
    can_pack &= stream >= 0 || spreads.of_value(address).data;
    widest = std::max(
        widest, access.parameter < 0 ? access_bytes : f.metadata.parameters[access.parameter].element_bytes);
  }
  if (widest == 0) return;
  const std::uint64_t affordable = max_weight / std::max<std::uint64_t>(weight_per_item(f), 1);
  choices.items_per_thread = std::max(
      1U,
      std::bit_floor(static_cast<std::uint32_t>(std::min<std::uint64_t>(access_bytes / widest, affordable))));
  if (can_pack && choices.items_per_thread > 1) choices.streams.assign(streams.begin(), streams.end());
}

void plan_walking(const ir::function& f, const origins& pointers, variant_choices& choices) {
  const auto can_be_unrolled_away = [](opcode op) {
    return op == opcode::loop || op == opcode::private_memory;
  };
  choices.may_walk = f.metadata.rank > 1 && !choices.mdspans.empty() &&
                     std::ranges::none_of(f.instructions, [&](const ir::instruction& in) {
                       return prevents_coarsening(in.op) && !can_be_unrolled_away(in.op);
                     });
  if (!choices.may_walk) return;
  std::set<std::int32_t> loaded;
  for (const value v : f.values()) {
    if (f[v].op == opcode::load)
      choices.reloads |= !loaded.insert(pointers.of[f.operand(v, 0)].parameter).second;
  }
  std::uint32_t widest = 1;
  for (const mdspan_layout& m : choices.mdspans) {
    const std::uint32_t bytes = f.metadata.parameters[m.parameter].element_bytes;
    widest = std::max(widest, std::has_single_bit(bytes) ? bytes : access_bytes);
  }
  choices.row_pack = std::max(1U, access_bytes / widest);
}

/// Whether a load through one parameter can follow a store through another.
bool loads_after_stores(const ir::function& f, const origins& pointers) {
  const ir::region_map regions{f};
  std::vector<value> first_store(f.metadata.parameters.size(), ir::no_value);
  std::vector<value> last_load(f.metadata.parameters.size(), 0);
  for (const value v : f.values()) {
    const global_access access = global_access_of(f, pointers, v);
    if (access.parameter < 0 || f.metadata.parameters[access.parameter].no_alias) continue;
    if (f[v].op == opcode::store)
      first_store[access.parameter] = std::min({first_store[access.parameter], regions.outermost_loop[v], v});
    if (f[v].op == opcode::load) last_load[access.parameter] = v;
  }
  for (std::size_t stored = 0; stored < first_store.size(); ++stored) {
    for (std::size_t loaded = 0; first_store[stored] != ir::no_value && loaded < last_load.size(); ++loaded) {
      if (loaded != stored && first_store[stored] < last_load[loaded]) return true;
    }
  }
  return false;
}

}  // namespace

bool prevents_coarsening(opcode op) {
  const ir::effect effect = ir::describe(op).effect;
  const bool is_plain = op == opcode::store || op == opcode::combine || op == opcode::variable ||
                        (effect != ir::effect::write && effect != ir::effect::allocate);
  // A thread has one of these for all its items. `coarsen` gives each only its own global id.
  const bool is_threads_own = ir::describe(op).varies != ir::variation::as_operands &&
                              op != opcode::global_id && op != opcode::pure_ptx;
  return !is_plain || is_threads_own || op == opcode::loop;
}

std::int32_t stream_of(const ir::function& f, value address) {
  if (f[address].op != opcode::address || f[f.operand(address, 0)].op != opcode::argument ||
      !is_own_id(f, f.operand(address, 1)))
    return -1;
  const ir::parameter* p = ir::parameter_at(f.metadata, f[f.operand(address, 0)].immediate);
  const bool is_stream = p != nullptr && p->is_global_memory() && p->element_bytes == f[address].immediate &&
                         std::has_single_bit(p->element_bytes);
  return is_stream ? static_cast<std::int32_t>(p - f.metadata.parameters.data()) : -1;
}

variant_choices find_choices(const ir::function& f) {
  const origins pointers{f};
  variant_choices choices;
  if (f.metadata.index == ir::index_kind::range) plan_coarsening(f, pointers, choices);
  choices.gains_from_disjoint = f.metadata.index == ir::index_kind::tiles || loads_after_stores(f, pointers);
  for (const ir::value v : f.values()) {
    if (const std::int32_t n = pointers.of[v].parameter; n >= 0 && pointers.escapes[v])
      choices.leaked.push_back(n);
    if (f[v].op == ir::opcode::tile_product)
      choices.product_types |= 1U << static_cast<unsigned>(f[f.operand(v, 0)].type);
  }
  choices.mdspans = find_mdspans(f.metadata);
  if (f.metadata.index == ir::index_kind::range) plan_walking(f, pointers, choices);
  return choices;
}

}  // namespace kerjit::jit
