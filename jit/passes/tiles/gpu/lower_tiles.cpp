// The frame around a program: the two roles of a group's threads, and the loop that takes program after
// program.
#include "jit/passes/tiles/gpu/budget.hpp"
#include "jit/passes/tiles/gpu/roles.hpp"

namespace kerjit::jit::tiles::gpu {
namespace {

using ir::intrinsic_kind;
using ir::opcode;
using ir::value;
using enum ir::type;

class frame {
 public:
  frame(const survey& kernel, const plan& chosen) : k_{kernel}, p_{chosen}, out_{kernel, chosen} {}

  ir::function run() && {
    if (p_.producers == 0) {
      write_role(false);
    } else {
      make_gates();
      out_.when(out_.warp < k_.layout.warps(), [&] { write_role(false); }, [&] { write_producers(); });
    }
    // The other group may yet arrive at this one's gates.
    if (p_.in_pairs) out_.barrier(memory_scope::cluster);
    describe(out_.result.metadata);
    return std::move(out_.result);
  }

 private:
  void make_gates() {
    const int warps = k_.layout.warps();
    out_.when(out_.thread == 0, [&] {
      for (const residence& home : p_.of)
        ring::make_gates(out_, home.gates, home.stages, p_.producers, home.is_paired ? 2 * warps : warps);
      if (p_.takes_tickets) ring::make_gates(out_, p_.tickets, 2, 1, warps + (p_.producers / warp_size));
      if (out_.hardware.tensor_copies) out_.intrinsic(intrinsic_kind::publish_gates);
    });
    out_.when(out_.thread == k_.layout.threads(), [&] {
      for (std::size_t n = 0; n < p_.maps.size(); ++n)
        out_.intrinsic(intrinsic_kind::prefetch_map, {}, static_cast<int>(n));
    });
    out_.barrier(p_.in_pairs ? memory_scope::cluster : memory_scope::work_group);
  }

  void write_producers() {
    if (p_.producer_registers != 0)
      out_.intrinsic(intrinsic_kind::shrink_registers, {}, p_.producer_registers);
    if (p_.producers > 1) {
      write_role(true);
      if (out_.hardware.async_copies) out_.intrinsic(intrinsic_kind::await_copies);
      return;
    }
    out_.when(out_.warp == k_.layout.warps(), [&] {
      const val is_chosen =
          out_.intrinsic({.kind = intrinsic_kind::elect}, std::array{out_.zero(u32)}, {})[0];
      out_.when(is_chosen != 0, [&] { write_role(true); });
    });
  }

  void write_role(bool is_producer) {
    if (!is_producer && p_.producer_registers != 0)
      out_.intrinsic(intrinsic_kind::grow_registers, {}, p_.registers);
    role own;
    for (const value v : k_.f.values()) {
      if (p_.of[v].stages != 0) own.rings.try_emplace(v, out_, p_.of[v].gates, p_.of[v].stages);
    }
    const auto write_program = [&] { is_producer ? write_producer(out_, own) : write_consumer(out_, own); };
    p_.is_persistent ? for_programs(own, is_producer, write_program) : write_program();
    if (!is_producer && out_.hardware.tensor_copies && p_.staging_buffers != 0)
      out_.when(out_.lane == 0, [&] { out_.intrinsic(intrinsic_kind::await_stores); });
  }

  val size_along(int axis) {
    return axis < static_cast<int>(k_.f.metadata.rank) ? out_.query(opcode::global_size, i64, axis).as(u32)
                                                       : out_.of(out_.number(u32, 1));
  }

  template <class Body>
  void for_programs(role& own, bool is_producer, const Body& body) {
    const val count = size_along(0) * size_along(1) * size_along(2);
    const val groups = out_.query(opcode::group_count, i64).as(u32);
    ring tickets{out_, p_.tickets, 2};
    const val next = out_.declare(out_.query(opcode::group_id, i64).as(u32));
    const value loop = out_.open_rolled_loop();
    if (!is_producer) out_.before_jump();
    const val number = out_.get(next);
    out_.when(count <= number, [&] { out_.leave(loop); });
    const std::array<val, 3> ids = ids_of(number);
    own.ids = ids;
    if (p_.in_pairs) {
      const std::array<val, 3> theirs = ids_of(number ^ 1);
      own.in_pair = (number & 1).as(i32);
      own.has_partner = (number | 1) < count;
      own.shares_loads = own.has_partner & (ids[0] == theirs[0]) & (ids[2] == theirs[2]);
    }
    body();
    if (!is_producer) out_.before_jump();
    out_.set(next,
             p_.takes_tickets ? pass_ticket(tickets, is_producer, number, count) + groups : number + groups);
    out_.close();
  }

  /// Programs that start together share rows and columns of the range, and so what they load.
  std::array<val, 3> ids_of(val number) {
    const val columns = size_along(0);
    const val rows = size_along(1);
    const val zero = out_.zero(i64);
    const auto as_id = [](val id) { return (id & INT32_MAX).as(i64); };
    if (k_.f.metadata.rank == 1) return {as_id(number), zero, zero};
    const val plane = k_.f.metadata.rank == 3 ? number / (columns * rows) : number.like(0);
    const val in_plane = number - (plane * columns * rows);
    const std::uint32_t declared = k_.f.metadata.declared.band_height;
    const val band_height = min(rows, declared != 0 ? declared : 16);
    const val first_row = in_plane / (band_height * columns) * band_height;
    const val in_band = in_plane - (first_row * columns);
    const val height = min(band_height, rows - first_row);
    const val column = in_band / height;
    return {as_id(column), as_id(first_row + in_band - (column * height)), as_id(plane)};
  }

  val pass_ticket(ring& tickets, bool is_producer, val number, val count) {
    const auto place_of = [&](const ring::stage& stage) {
      return out_.memory.at(stage.number, 4).at(p_.tickets + (std::int64_t{2} * gate_pair_bytes));
    };
    if (is_producer) {
      // The first thread is a reader too, so it takes the same stage again.
      ring as_writer = tickets.copy();
      const val ticket = out_.declare(number);
      out_.when(p_.producers == 1 ? out_.truth(true) : out_.thread == k_.layout.threads(), [&] {
        // The launch before may be using the same counter.
        if (k_.allowed.overlaps) out_.emit(opcode::wait_for_predecessor);
        out_.set(ticket, out_.intrinsic({.kind = intrinsic_kind::take_ticket}, std::array{number},
                                        std::array{count - 1, number})[0]);
        const ring::stage stage = (p_.producers == 1 ? tickets : as_writer).await_empty();
        out_.store(place_of(stage), out_.get(ticket));
        out_.intrinsic(intrinsic_kind::arrive, {stage.full});
      });
      if (p_.producers == 1) return out_.get(ticket);
    }
    const ring::stage stage = tickets.await_full();
    const val ticket = out_.shuffle(out_.load(u32, place_of(stage)), out_.integer(0));
    ring::release(out_, stage);
    return ticket;
  }

  void describe(ir::metadata& kernel) const {
    kernel.declared.work_group_size = {static_cast<std::uint32_t>(p_.threads), 1, 1};
    if (k_.layout.has_products) kernel.declared.min_work_groups_per_unit = p_.groups_per_unit;
    kernel.tensor_maps = p_.maps;
    kernel.tiling = {.linear_grid = !ir::contains(k_.f, opcode::cluster_sum),
                     .groups_per_unit = p_.is_persistent ? static_cast<std::uint32_t>(p_.groups_per_unit) : 0,
                     .takes_tickets = p_.takes_tickets,
                     .in_pairs = p_.in_pairs,
                     .summary = summary_of(k_, p_)};
  }

  const survey& k_;
  const plan& p_;
  thread_writer out_;
};

}  // namespace

ir::function lower_tiles(const ir::function& f, const thread_layout& layout, const allowance& allowed,
                         const launch_facts& facts) {
  const survey kernel{f, layout, allowed, facts};
  return frame{kernel, make_plan(kernel)}.run();
}

}  // namespace kerjit::jit::tiles::gpu
