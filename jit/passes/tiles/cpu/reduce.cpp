// Reductions, in the order that `axis_layout` states.
#include <utility>

#include "jit/passes/tiles/cpu/whole_tiles.hpp"

namespace kerjit::jit::tiles::cpu {

using ir::opcode;

void reduce(vector_writer& out, ir::reduction how, const partial_sums& partials, const buffer& scratch,
            const buffer& from, const buffer& to) {
  const opcode op = ir::opcode_of(how);
  const ir::type t = from.element;
  const std::uint64_t size = ir::size_of(t);
  const auto results = static_cast<int>(to.shape.size());
  const auto length = static_cast<int>(from.shape.size() / results);
  const val neutral = out.query(opcode::constant, t, neutral_bits(how, t));
  val sums = partials.count() == 1 ? out.start_of(to) : out.start_of(scratch);
  val spare = out.start_of(scratch).at(static_cast<std::int64_t>(size) * results * partials.count());

  const auto first_pass = [&](val result, val partial, val place) {
    const val sum = out.declare(neutral);
    out.when(partial < partials.period, [&] {
      out.repeat(length, partials.period, [&](val first) {
        const val n = first + partial;
        const val x = to.shape.columns == 1 && from.shape.columns > 1 ? out.address(from, result, n)
                                                                      : out.address(from, n, result);
        out.when(length % partials.period == 0 ? out.truth(true) : n < length,
                 [&] { out.set(sum, out.get(sum).apply(op, out.load(t, x))); });
      });
    });
    out.store(sums.at(place, size), out.get(sum));
  };
  if (partials.is_contiguous) {
    out.repeat(results, 1, [&](val result) {
      out.for_vectors(partials.count(),
                      [&](val n) { first_pass(result, n, (result * partials.count()) + n); });
    });
  } else {
    out.repeat(partials.count(), 1, [&](val n) {
      out.for_vectors(results, [&](val result) { first_pass(result, n, (n * results) + result); });
    });
  }

  for (int count = partials.count() / 2; count > 0; count /= 2) {
    out.barrier(memory_scope::sub_group);
    const val halved = count == 1 ? out.start_of(to) : spare;
    const auto join = [&](val place, val first, int distance) {
      out.store(halved.at(place, size),
                out.load(t, sums.at(first, size)).apply(op, out.load(t, sums.at(first + distance, size))));
    };
    if (partials.is_contiguous) {
      out.for_vectors(results * count, [&](val n) { join(n, n * 2, 1); });
    } else {
      out.repeat(count, 1, [&](val n) {
        out.for_vectors(
            results, [&](val result) { join((n * results) + result, (n * 2 * results) + result, results); });
      });
    }
    std::swap(sums, spare);
  }
}

void sum_cluster(vector_writer& out, const buffer& from, const buffer& to) {
  const auto along = [&](int axis) { return out.query(opcode::cluster_size, ir::type::i32, axis); };
  const val groups = along(0) * along(1) * along(2);
  out.barrier(memory_scope::cluster);
  out.for_elements(to.shape, [&](val row, val column) {
    const val own = out.address(from, row, column);
    const val sum =
        out.declare(out.query(opcode::constant, to.element, neutral_bits(ir::reduction::add, to.element)));
    out.repeat(out.integer(0), groups, 1, [&](val peer) {
      const val theirs = out.of(out.emit(opcode::peer_address, ir::type::pointer, {own.id, peer.id}));
      out.set(sum, out.get(sum) + out.load(to.element, theirs));
    });
    out.store(out.address(to, row, column), out.get(sum));
  });
  out.barrier(memory_scope::cluster);
}

}  // namespace kerjit::jit::tiles::cpu
