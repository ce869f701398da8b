#include "jit/passes/tiles/gpu/copies.hpp"
#include "jit/passes/tiles/gpu/roles.hpp"

namespace kerjit::jit::tiles::gpu {
namespace {

using ir::intrinsic_kind;
using ir::opcode;
using ir::value;

void produce(thread_writer& out, value load, role& own) {
  const residence& home = out.chosen.of[load];
  const tile_access access{*out.original, load};
  const ring::stage stage = own.rings.at(load).await_empty();
  const placed_tile to = stage_of(home, stage.number);
  const val member = out.thread - out.layout.threads();
  const int registers =
      out.chosen.producer_registers != 0 ? out.chosen.producer_registers : out.chosen.registers;
  const auto by_threads = [&] {
    copy_by_threads(out, access, std::nullopt, to, {member, out.chosen.producers, registers - 40},
                    [&](bool is_async) {
                      if (!is_async && out.hardware.group_products)
                        out.intrinsic(intrinsic_kind::fence_engines);
                      out.intrinsic(is_async ? intrinsic_kind::arrive_after_copies : intrinsic_kind::arrive,
                                    {stage.full});
                    });
  };
  if (!home.engine) return by_threads();
  const engine_access& engine = *home.engine;
  const auto instruct = [&] {
    // One thread's fence is cheaper than one in each reader.
    if (out.read_by_threads.contains(load) && !home.is_paired) out.intrinsic(intrinsic_kind::fence_engines);
    out.intrinsic(intrinsic_kind::arrive_expecting, {stage.full, out.integer(to.size_bytes())});
    const auto whole = [&] { copy_by_engine(out, access, engine, to, stage.full, std::nullopt); };
    if (!home.is_paired) return whole();
    out.when(
        own.shares_loads, [&] { copy_by_engine(out, access, engine, to, stage.full, own.in_pair); }, whole);
  };
  if (out.chosen.producers == 1) return instruct();
  // All arrive, so that none can fall a whole ring behind.
  out.when(
      suits_engine(out, engine, access.element),
      [&] { out.when(member == 0, instruct, [&] { out.intrinsic(intrinsic_kind::arrive, {stage.full}); }); },
      by_threads);
}

}  // namespace

void write_producer(thread_writer& out, role& own) {
  const ir::function& f = *out.original;
  for (const value v : f.values()) {
    out.location = f[v].location;
    const bool is_early = out.kernel.late.unit[v] == ir::no_value && out.kernel.late.of[v] == 0;
    const bool has_effect = ir::describe(f[v].op).effect == ir::effect::write &&
                            f[v].op != opcode::wait_for_predecessor && f[v].op != opcode::release_dependents;
    if (out.chosen.of[v].stages != 0) produce(out, v, own);
    if (is_early && !has_effect) own.copy_scalar(out, v);
  }
}

}  // namespace kerjit::jit::tiles::gpu
