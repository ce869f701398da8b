#include "jit/passes/tiles/gpu/budget.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "jit/passes/portable/passes.hpp"
#include "jit/passes/tiles/arena.hpp"
#include "jit/passes/tiles/gpu/residences.hpp"

namespace kerjit::jit::tiles::gpu {
namespace {

using ir::opcode;
using ir::value;

constexpr int warpgroup = 4 * warp_size;
constexpr int deepest_pipeline = 16;

/// Each quarter of a compute unit has 16,384 registers for its warps.
int registers_for(int threads) { return std::min(512 / ir::divide_up(threads, warpgroup) / 8 * 8, 255); }

std::int64_t words_of(const survey& k, value v) {
  const shape own = k.found.of(v);
  return std::int64_t{k.layout.rows.slots(own.rows)} * k.layout.columns.slots(own.columns) *
         std::max(ir::size_of(k.f[v].type), 2U) / 4;
}

/// The sums, the largest left operand that is held, and what addresses and the threads' own copies take.
std::int64_t registers_wanted(const survey& k, const plan& p) {
  std::int64_t sums = 0;
  std::int64_t besides = 0;
  for (const value v : k.f.values()) {
    const residence& home = p.of[v];
    if (k.f[v].op == opcode::tile_product && k.f[k.f.operand(v, 2)].op != opcode::tile_product)
      sums += words_of(k, v);
    if (home.takes_left_from_registers) besides = std::max(besides, words_of(k, k.f.operand(v, 0)));
    if (k.f[v].op == opcode::tile_load && home.shared && home.stages == 0)
      besides = std::max<std::int64_t>(besides, 40);
  }
  return 40 + sums + besides;
}

/// Returns false if the producer's threads would take too many of the others' registers.
bool choose_threads(const survey& k, plan& p) {
  for (const residence& each : p.of) {
    if (each.stages != 0)
      p.producers = std::max(p.producers, each.engine && each.engine->is_sure ? 1 : warpgroup);
  }
  const int groups = k.layout.threads() / warpgroup;
  const bool hands_over = p.producers != 0 && k.allowed.hardware.group_products && groups > 1;
  p.threads = k.layout.threads() + (hands_over ? warpgroup : ir::round_up(p.producers, warp_size));
  p.registers = registers_for(p.threads);
  if (hands_over) {
    const int pool = p.registers * (groups + 1);
    const int fewest = p.producers == 1 ? (groups == 2 ? 40 : 32) : 56;
    // Threads that copy go faster with more loads in flight.
    const int kept = p.producers > 1 && registers_wanted(k, p) <= (pool - 120) / groups ? 120 : fewest;
    p.registers = (pool - kept) / groups / 8 * 8;
    p.producer_registers = kept;
  }
  return p.producers == 0 || hands_over || registers_wanted(k, p) <= p.registers ||
         registers_for(k.layout.threads()) == p.registers;
}

std::int64_t exchange_bytes(const survey& k) {
  std::int64_t most = 0;
  for (const statement& each : k.found.statements()) {
    const opcode op = k.f[each.first].op;
    if (op == opcode::reduce_rows || op == opcode::reduce_columns) {
      const int warps = (op == opcode::reduce_rows ? k.layout.columns : k.layout.rows).warps;
      if (warps > 1) most = std::max(most, each.shape.size() * warps * ir::size_of(k.f[each.first].type));
    } else if (k.layout.repeats(each.shape) &&
               std::ranges::any_of(each.values(), [&](value v) { return k.memory.must_run_once(v); })) {
      most = std::max(most, each.shape.size() * 8);
    }
  }
  return most;
}

/// How far past its start a warpgroup's product may read a left operand of too few rows.
std::int64_t reach_of(const shared_tile& tile) {
  const int last_panel = (tile.panels() - 1) * tile.panel_stride();
  const int all_panels = ir::round_up(tile.used_bytes(), 128) / tile.panel_bytes * tile.panel_stride();
  return std::max(last_panel + (ir::round_up(tile.stored.rows, 64) * tile.panel_bytes), all_panels);
}

/// A group that takes no further program can put the tile of its `cluster_sum` where the stages were.
value end_of_ring(const survey& k, value load, const residence& home) {
  if (!ir::contains(k.f, opcode::cluster_sum)) return k.f.size();
  const value loop = k.regions.outermost_loop[load];
  return loop == ir::no_value ? home.last_read : k.regions.end[loop];
}

/// `stages` is for the loads that repeat most. Returns whether it all fits in `room` bytes.
bool place(const survey& k, plan& p, int stages, int staging_buffers, std::int64_t room) {
  const auto is_in_loop = [&](value v) { return k.regions.loop_around[v] != ir::no_value; };
  const bool has_looping_loads =
      std::ranges::any_of(k.f.values(), [&](value v) { return p.of[v].stages != 0 && is_in_loop(v); });
  arena tiles{swizzle_alignment};
  std::int64_t reach = 0;
  for (const value v : k.f.values()) {
    residence& home = p.of[v];
    if (!home.shared) continue;
    if (home.stages != 0) home.stages = is_in_loop(v) ? stages : has_looping_loads ? 1 : std::min(stages, 4);
    home.offset = home.stages != 0 ? tiles.place(home.stages * home.stage_bytes(), 0, end_of_ring(k, v, home))
                                   : tiles.place(home.stage_bytes(), v, home.last_read);
    if (k.allowed.hardware.group_products && k.layout.has_products && home.stage_bytes() <= room)
      reach = std::max(
          reach, home.offset + (std::max(home.stages - 1, 0) * home.stage_bytes()) + reach_of(*home.shared));
  }
  std::int64_t end = tiles.size_bytes();
  const auto take = [&](std::int64_t bytes) {
    return std::exchange(end, end + ir::round_up<std::int64_t>(bytes, 16));
  };
  p.staging_buffers = std::ranges::any_of(p.of, &residence::is_staged) ? staging_buffers : 0;
  p.staging = take(std::int64_t{k.layout.warps()} * p.staging_buffers * staging_bytes);
  p.exchange = take(exchange_bytes(k));
  // Such reads must not meet the gates.
  end = std::max(end, reach);
  for (residence& home : p.of) home.gates = take(std::int64_t{home.stages} * gate_pair_bytes);
  p.tickets = take(p.producers != 0 ? (2 * gate_pair_bytes) + 8 : 0);
  p.memory_bytes = end;
  return end <= room;
}

/// Whether the producer brings a tile through its registers. It then has only one under way, and needs the
/// first-level cache, which gets what the stages leave.
bool shifts_rows(const survey& k, const plan& p) {
  return std::ranges::any_of(k.f.values(), [&](value v) {
    return p.of[v].stages != 0 && k.regions.loop_around[v] != ir::no_value && ir::size_of(k.f[v].type) < 4 &&
           k.arrays.has_odd_rows(k.memory.pointers.of[k.f.operand(v, 0)].parameter);
  });
}

/// As many stages as fit, and then two buffers for staging if they do too.
bool fit(const survey& k, plan& p, int groups_per_unit, int fewest_stages) {
  // Each group costs a compute unit 1 KiB more than it gets.
  const std::int64_t room = ((k.allowed.hardware.local_memory_bytes + 1024) / groups_per_unit) - 1024;
  const auto declared = static_cast<int>(std::min<std::uint32_t>(k.f.metadata.declared.pipeline_stages, 64));
  const int most = declared != 0 ? declared : shifts_rows(k, p) ? 2 : deepest_pipeline;
  for (int stages = most; stages >= std::min(fewest_stages, most); --stages) {
    if (!place(k, p, stages, 2, room) && !place(k, p, stages, 1, room)) continue;
    p.groups_per_unit = groups_per_unit;
    return true;
  }
  return false;
}

/// Whether programs may differ in how many products they make.
bool is_uneven(const survey& k) {
  const dependence<char> own = dependents_of(k.f, [&](value v) { return k.f[v].op == opcode::global_id; });
  return std::ranges::any_of(k.f.values(), [&](value v) {
    return k.f[v].op == opcode::tile_product && own.unit[v] != ir::no_value;
  });
}

void check_registers(const survey& k, const plan& p) {
  for (const value v : k.f.values()) {
    if (!p.of[v].in_registers || k.f[v].type == ir::type::none || words_of(k, v) <= p.registers) continue;
    passes::refuse(
        k.f, errc::kernel_not_supported,
        fmt::format("at {}, a tile of {} {} takes {} registers in each of {} threads, which have {} each{}",
                    k.f.where(v), k.found.of(v).text(), ir::name_of(k.f[v].type), words_of(k, v),
                    k.layout.threads(), p.registers,
                    k.layout.has_products ? ". Beside mma, rows count as a multiple of 64, so for a short "
                                            "and wide tile compute the transposition"
                                          : ""));
  }
}

}  // namespace

plan make_plan(const survey& kernel) {
  struct attempt {
    luxuries wanted;
    int fewest_stages;
  };
  static constexpr std::array attempts{attempt{{}, 2},
                                       attempt{{false, true, true, true}, 2},
                                       attempt{{false, false, true, true}, 2},
                                       attempt{{false, true, false, true}, 1},
                                       attempt{{false, false, false, true}, 1},
                                       attempt{{false, false, false, false}, 1}};
  std::int64_t least_bytes = INT64_MAX;
  for (const auto& [wanted, fewest_stages] : attempts) {
    plan p = choose_residences(kernel, wanted);
    if (!choose_threads(kernel, p)) continue;
    // A single warpgroup leaves the matrix units idle while it does anything else.
    const bool suits_two = p.producers != 0 && kernel.layout.threads() == warpgroup &&
                           registers_wanted(kernel, p) <= registers_for(2 * p.threads);
    if (!(suits_two && fit(kernel, p, 2, 3)) && !fit(kernel, p, 1, fewest_stages)) {
      least_bytes = std::min(least_bytes, p.memory_bytes);
      continue;
    }
    check_registers(kernel, p);
    p.is_persistent =
        kernel.allowed.persistence && p.producers != 0 && !ir::contains(kernel.f, opcode::cluster_sum);
    p.takes_tickets = p.is_persistent && is_uneven(kernel);
    if (kernel.allowed.pairs && p.is_persistent && !p.takes_tickets && p.producers == 1)
      pair_loads(kernel, p);
    return p;
  }
  passes::refuse(kernel.f, errc::kernel_not_supported,
                 fmt::format("its tiles need {} bytes of work-group memory at once, but the device has {}",
                             least_bytes, kernel.allowed.hardware.local_memory_bytes));
}

}  // namespace kerjit::jit::tiles::gpu
