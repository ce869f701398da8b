// Tiles on their way through work-group memory.
#include <algorithm>
#include <map>

#include "jit/passes/tiles/gpu/operations.hpp"
#include "jit/passes/tiles/gpu/runs.hpp"

namespace kerjit::jit::tiles::gpu {

using ir::opcode;

namespace {

int run_in(thread_writer& out, const shared_value& x) {
  return x.is_across ? 1 : out.run_of(x.extents(), x.tile.element);
}

/// Where the element of a part lies along one axis of the whole, and whether it does.
struct source_of_part {
  coordinate at;
  val is_inside;
};

source_of_part follow(thread_writer& out, coordinate own, int run_length, int repeats, ir::value first,
                      int extent) {
  if (run_length % repeats == 0) {
    own = {own.start / repeats, own.offset / repeats, own.last_start / repeats};
  } else if ((own.offset % repeats) + own.last_start < repeats) {
    own = {out.integer(0), own.offset / repeats, 0};
  } else {
    own = {own.whole() / repeats, 0, (own.last_start + own.offset) / repeats};
  }
  if (const std::int64_t known = out.original->integer(first).value_or(-1); known >= 0 && known < extent) {
    own = own.plus(static_cast<int>(known));
    return {own.up_to(extent - 1), own.is_below(extent)};
  }
  const val at = own.whole() + max(min(out.mapped(first), extent), -(1 << 20));
  return {{max(min(at, extent - 1), 0), 0, extent - 1}, (0 <= at) & (at < extent)};
}

}  // namespace

void write_shared(thread_writer& out, const fragment& x, const shared_value& to) {
  const shape own = to.extents();
  const int count = run_in(out, to);
  out.for_runs(own, count, [&](int i, int j) {
    run{out, to.tile.element, count}.store(
        out.owns(own, i, j), out.pointer_to(to.offset_of(out, out.row(own, i), out.column(own, j))),
        elements_from(x, i, j, count));
  });
}

fragment read_shared(thread_writer& out, const shared_value& from, val memory) {
  const shape own = from.extents();
  const int count = run_in(out, from);
  std::vector<val> latest;
  return out.make(own, [&](int i, int j) {
    if (j % count == 0) {
      const coordinate at = from.offset_of(out, out.row(own, i).up_to(own.rows - 1),
                                           out.column(own, j).up_to(own.columns - count));
      latest = run{out, from.tile.element, count}.load(memory.at(at.start, 1).at(at.offset));
    }
    return latest[j % count];
  });
}

fragment read_part(thread_writer& out, const part_of_tile& part, const shared_value& whole) {
  const shape own = part.own_shape;
  // Neighbours that repeat one column share its load.
  const int alike =
      out.layout.columns.run % part.repeats == 0 || part.repeats % out.layout.columns.period() == 0
          ? part.repeats
          : 1;
  std::map<std::pair<int, int>, val> loaded;
  return out.make(own, [&](int i, int j) {
    const auto [known, is_new] = loaded.try_emplace({i, out.column(own, j).offset / alike});
    if (is_new) {
      const auto row = follow(out, out.row(own, i), 1, 1, part.first_row, part.whole_shape.rows);
      const auto column = follow(out, out.column(own, j), out.layout.columns.run, part.repeats,
                                 part.first_column, part.whole_shape.columns);
      const val x = out.load(whole.tile.element, out.pointer_to(whole.offset_of(out, row.at, column.at)));
      // Slots past the part's own rows may hold anything.
      const bool has_all_rows =
          out.original->integer(part.first_row) == 0 && own.rows <= part.whole_shape.rows;
      known->second =
          select(has_all_rows ? column.is_inside : row.is_inside & column.is_inside, x, out.zero(x.type()));
    }
    return known->second;
  });
}

fragment rename_part(thread_writer& out, const part_of_tile& part, const fragment& whole) {
  const axis_layout& columns = out.layout.columns;
  const std::int64_t skipped =
      out.original->integer(part.first_column).value_or(0) / columns.period() * columns.run;
  return out.make(part.own_shape, [&](int i, int j) {
    const std::int64_t slot = j + skipped;
    return slot >= 0 && slot < whole.column_slots ? whole.at(i, static_cast<int>(slot))
                                                  : out.zero(whole.at(0, 0).type());
  });
}

fragment sum_cluster(thread_writer& out, const shared_value& own) {
  const auto along = [&](int axis) { return out.query(opcode::cluster_size, ir::type::i32, axis); };
  const val neutral =
      out.query(opcode::constant, own.tile.element, neutral_bits(ir::reduction::add, own.tile.element));
  fragment sums = out.make(own.extents(), [&](int, int) { return out.declare(neutral); });
  out.barrier(memory_scope::cluster);
  out.repeat(out.integer(0), along(0) * along(1) * along(2), 1, [&](val peer) {
    const fragment theirs = read_shared(
        out, own, out.of(out.emit(opcode::peer_address, ir::type::pointer, {out.memory.id, peer.id})));
    for (std::size_t n = 0; n < sums.elements.size(); ++n)
      out.set(sums.elements[n], out.get(sums.elements[n]) + theirs.elements[n]);
  });
  out.barrier(memory_scope::cluster);
  for (val& each : sums.elements) each = out.get(each);
  return sums;
}

fragment spread_from_owners(thread_writer& out, const fragment& x, shape of) {
  const ir::type t = x.at(0, 0).type();
  const shared_value line{{{of, t, of.rows > 1}, out.integer(out.chosen.exchange)}, of.rows > 1};
  out.before_sharing();
  write_shared(out, x, line);
  out.before_reading_shared();
  return read_shared(out, line, out.memory);
}

}  // namespace kerjit::jit::tiles::gpu
