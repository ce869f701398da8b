#include "jit/passes/tiles/gpu/threads.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace kerjit::jit::tiles::gpu {

using ir::intrinsic_kind;
using ir::opcode;
using enum ir::type;

val coordinate::is_below(int extent) const {
  if (is_surely_below(extent) || offset >= extent) return start.like(offset < extent ? 1 : 0).as(boolean);
  return start < extent - offset;
}

coordinate coordinate::up_to(int last) const {
  return is_surely_below(last + 1) ? *this : coordinate{min(whole(), last), 0, last};
}

thread_writer::thread_writer(const survey& surveyed, const plan& planned)
    : writer{surveyed.f},
      kernel{surveyed},
      chosen{planned},
      layout{surveyed.layout},
      hardware{surveyed.allowed.hardware},
      thread{query(opcode::local_id, i32)},
      lane{thread & (warp_size - 1)},
      // Through a shuffle, the assembler knows that it is the same in all lanes.
      warp{layout.has_products ? shuffle(thread >> 5, integer(0)) & 31 : thread >> 5},
      memory{of(emit(opcode::local_memory, pointer, {number(i64, planned.memory_bytes)},
                     ir::encode(ir::allocation{layout.has_products ? swizzle_alignment : 16U, 1})))},
      memory_address_{of(emit(opcode::shared_address, u64, {memory.id})).as(u32)} {
  const auto first = [](const axis_layout& axis, val own_lane, val own_warp) {
    const val in_warp = axis.lanes == 1 ? own_lane.like(0) : own_lane * axis.run;
    return axis.warps == 1 ? in_warp : in_warp + (own_warp * (axis.period() / axis.warps));
  };
  const auto bits = [](int count) { return std::countr_zero(static_cast<unsigned>(count)); };
  first_column_ = first(layout.columns, lane & (layout.columns.lanes - 1), warp & (layout.columns.warps - 1));
  first_row_ = first(layout.rows, lane >> bits(layout.columns.lanes), warp >> bits(layout.columns.warps));
}

std::vector<val> thread_writer::intrinsic(ir::intrinsic what, std::span<const val> outputs,
                                          std::span<const val> inputs) {
  std::vector<ir::value> all;
  for (const std::span<const val> some : {outputs, inputs}) {
    for (const val each : some) all.push_back(each.id);
  }
  what.outputs = static_cast<std::uint16_t>(outputs.size());
  const ir::value call = emit(opcode::intrinsic, none, all, ir::encode(what));
  std::vector<val> results;
  for (const val each : outputs)
    results.push_back(of(emit(opcode::extract, each.type(), {call}, results.size())));
  return results;
}

void thread_writer::intrinsic(intrinsic_kind kind, std::initializer_list<val> inputs, int detail) {
  intrinsic({.kind = kind, .detail = static_cast<std::uint16_t>(detail)}, {},
            {inputs.begin(), inputs.size()});
}

coordinate thread_writer::along(val first, const axis_layout& axis, int extent, int slot) {
  return extent == 1 ? coordinate{integer(0), 0, 0}
                     : coordinate{first, axis.offset_of(slot), axis.last_start()};
}

val thread_writer::holds(shape of, int i, int j) {
  return row(of, i).is_below(of.rows) & column(of, j).is_below(of.columns);
}

val thread_writer::owns(shape of, int i, int j) {
  if (of.is_scalar()) return thread == 0;
  if (of.rows > 1 && of.columns > 1) return holds(of, i, j);
  return holds(of, i, j) & ((of.rows == 1 ? first_row_ : first_column_) == 0);
}

int thread_writer::run_of(shape of, ir::type element) const {
  if (of.columns == 1 || element == boolean || !kernel.allowed.wide_accesses) return 1;
  return std::min(layout.columns.run, chunk_bytes / static_cast<int>(ir::size_of(element)));
}

coordinate thread_writer::offset_in(const placed_tile& tile, coordinate i, coordinate j) {
  const int size = tile.element_bytes();
  const int width = tile.panel_bytes;
  if (tile.stored.rows == 1) return {tile.offset + (j.start * size), j.offset * size};
  // Whole panels, groups of eight rows and bytes within a chunk all lie outside the swizzle.
  int fixed = (i.offset / 8 * 8 * width) + (j.offset * size / width * tile.panel_stride());
  int bytes = j.offset * size % width;
  if ((j.last_start * size) + (bytes % chunk_bytes) < chunk_bytes)
    fixed += std::exchange(bytes, bytes / chunk_bytes * chunk_bytes) % chunk_bytes;
  const val line = (i.start + (i.offset % 8)) * width;
  val across = (j.start * size) + bytes;
  val start = tile.offset + line;
  if ((std::int64_t{j.last_start} * size) + bytes >= width) {
    start = start + ((across >> std::countr_zero(static_cast<unsigned>(width))) * tile.panel_stride());
    across = across & (width - 1);
  }
  return {start + (across ^ ((line >> 3) & (width - chunk_bytes))), fixed};
}

void thread_writer::meet() {
  if (std::exchange(has_async_copies_, false)) intrinsic(intrinsic_kind::await_copies);
  if (std::exchange(has_unpublished_writes_, false) && layout.has_products && hardware.group_products)
    intrinsic(intrinsic_kind::fence_engines);
  if (chosen.producers != 0) {
    intrinsic(intrinsic_kind::team_barrier, {}, layout.threads());
  } else {
    barrier(layout.warps() == 1 ? memory_scope::sub_group : memory_scope::work_group);
  }
  may_have_readers_ = false;
}

void thread_writer::before_sharing() {
  if (may_have_readers_) meet();
  has_unpublished_writes_ = true;
}

void thread_writer::before_reading_shared() {
  if (has_unpublished_writes_) meet();
  may_have_readers_ = true;
}

void thread_writer::before_jump() { before_reading_shared(); }

}  // namespace kerjit::jit::tiles::gpu
