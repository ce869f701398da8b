#include <algorithm>
#include <map>

#include "jit/passes/tiles/access.hpp"
#include "jit/passes/tiles/cpu/whole_tiles.hpp"
#include "jit/passes/tiles/effects.hpp"

namespace kerjit::jit::tiles::cpu {
namespace {

using ir::opcode;
using ir::value;

/// A tile's rows are too short for the processor to see that they are streams.
constexpr int rows_ahead = 4;

class lowering {
 public:
  lowering(const ir::function& f, const thread_layout& order, vector_unit unit, bool is_checked)
      : f_{f},
        order_{order},
        is_checked_{is_checked},
        found_{f},
        memory_{f, true},
        plan_{f, found_, order, unit},
        out_{f, unit, plan_.memory_bytes()} {}

  ir::function run() && {
    for (const statement& each : found_.statements()) {
      const value v = each.first;
      out_.location = f_[v].location;
      if (const fused_loop* loop = plan_.loop_ending_at(each.last)) {
        write_loop(*loop);
      } else if (plan_.works_on_whole_tiles(v)) {
        write_whole(v);
      } else if (!plan_.is_in_loop(v)) {
        write_scalar(v);
      }
    }
    ir::declared_properties& declared = out_.result.metadata.declared;
    declared.sub_group_size = out_.unit.lanes;
    declared.work_group_size = {declared.sub_group_size, 1, 1};
    return std::move(out_.result);
  }

 private:
  void join_lanes() {
    if (is_checked_) out_.barrier(memory_scope::sub_group);
  }

  void write_scalar(value v) {
    const opcode op = f_[v].op;
    if (op == opcode::barrier) return join_lanes();
    const val zero = out_.integer(0);
    if (ir::is_tile_operation(op) || (op != opcode::load && memory_.must_run_once(v))) {
      // The first lane does it for all.
      const val result = f_[v].type == ir::type::none ? val{} : out_.declare(out_.zero(f_[v].type));
      open_windows({v, v, {}});
      out_.when(ir::only_gives_result(op) ? out_.truth(true) : out_.lane == 0, [&] {
        write_element(v, zero, zero);
        if (result.out != nullptr) out_.set(result, out_.mapped(v));
      });
      if (result.out != nullptr)
        out_.became[v] = (ir::is_atomic(op) ? out_.shuffle(out_.get(result), zero) : out_.get(result)).id;
      join_lanes();
    } else {
      out_.copy(v);
      if (op == opcode::load && memory_.may_change(v)) join_lanes();
    }
    if (const buffer* own = plan_.buffer_of(v)) {
      out_.when(out_.lane == 0, [&] { out_.store(out_.start_of(*own), out_.mapped(v)); });
      join_lanes();
    }
  }

  /// Of the tile's rows or its columns, one from which on all elements are zero, as they lie outside an
  /// array.
  val end_of_data(value tile, bool of_rows) {
    const shape whole = found_.of(tile);
    if (f_[tile].op == opcode::tile_transpose) return end_of_data(f_.operand(tile, 0), !of_rows);
    if (f_[tile].op == opcode::cast && found_.of(f_.operand(tile, 0)) == whole)
      return end_of_data(f_.operand(tile, 0), of_rows);
    if (f_[tile].op != opcode::tile_load) return out_.integer(of_rows ? whole.rows : whole.columns);
    return of_rows ? windows_.at(tile).end_row() : windows_.at(tile).end_column;
  }

  /// Of the products of two zeros only the first can change a sum, from -0 to 0.
  val depth_in_use(value product) {
    const value left = f_.operand(product, 0);
    const val end = max(end_of_data(left, false), end_of_data(f_.operand(product, 1), true));
    return min(end + 1, found_.of(left).columns);
  }

  void write_whole(value v) {
    const opcode op = f_[v].op;
    const buffer& to = *plan_.buffer_of(v);
    const buffer& from = *plan_.buffer_of(f_.operand(v, 0));
    if (op == opcode::tile_product) {
      const value start = f_.operand(v, 2);
      const bool is_number = found_.of(start).is_scalar();
      multiply(out_, from, *plan_.buffer_of(f_.operand(v, 1)), is_number ? nullptr : plan_.buffer_of(start),
               is_number ? out_.mapped(start) : val{}, depth_in_use(v), to);
    } else if (to.element != f_[v].type) {
      op == opcode::tile_transpose ? transpose(out_, from.in_pairs(), to) : pair_rows(out_, from, to);
    } else if (op == opcode::tile_transpose) {
      transpose(out_, from, to);
    } else if (op == opcode::tile_part) {
      take_part(out_, part_of_tile{f_, v}, from, to);
    } else if (op == opcode::cluster_sum) {
      sum_cluster(out_, from, to);
    } else {
      reduce(out_, static_cast<ir::reduction>(f_[v].immediate), {f_, v, order_, out_.unit},
             *plan_.scratch_of(v), from, to);
    }
    join_lanes();
    if (!to.shape.is_scalar()) return;
    out_.became[v] = out_.load(to.element, out_.start_of(to)).id;
    join_lanes();
  }

  [[nodiscard]] bool is_access(value v) const {
    return f_[v].op == opcode::tile_load || f_[v].op == opcode::tile_store;
  }

  void open_windows(const statement& each) {
    if (is_access(each.first)) windows_.try_emplace(each.first, out_, tile_access{f_, each.first});
  }

  void write_loop(const fused_loop& loop) {
    for (const statement& each : loop.statements) open_windows(each);
    const auto write_all = [&](val row, val column, bool is_inside) {
      for (const statement& each : loop.statements) {
        for (const value v : each.values()) {
          out_.location = f_[v].location;
          if (!plan_.is_in_place(v)) write_in_loop(v, loop.statements.front().first, row, column, is_inside);
        }
      }
    };
    const shape all = loop.statements.front().shape;
    if (only_moves(loop)) {
      out_.repeat(all.rows, 1, [&](val row) {
        const auto write_row = [&](bool is_inside) {
          out_.for_vectors(all.columns, [&](val column) { write_all(row, column, is_inside); });
        };
        out_.when(holds_whole_row(loop, row), [&] { write_row(true); }, [&] { write_row(false); });
      });
    } else {
      out_.for_elements(all, [&](val row, val column) { write_all(row, column, false); });
    }
    join_lanes();
  }

  /// The tests on each vector would take most of such a loop's time, so it gets a copy without them.
  [[nodiscard]] bool only_moves(const fused_loop& loop) const {
    const auto moves = [&](const statement& each) {
      const opcode op = f_[each.first].op;
      return is_access(each.first) ? !tile_access{f_, each.first}.gathers
                                   : op == opcode::cast || op == opcode::read;
    };
    return loop.statements.front().shape.columns > out_.unit.lanes &&
           std::ranges::all_of(loop.statements, moves);
  }

  val holds_whole_row(const fused_loop& loop, val row) {
    val holds = out_.truth(true);
    for (const statement& each : loop.statements) {
      if (!is_access(each.first)) continue;
      const window& part = windows_.at(each.first);
      holds = holds & part.has_row(row) & part.has_all_columns();
    }
    return holds;
  }

  /// `first` is the loop's. `is_inside` says that its accesses need no tests.
  void write_in_loop(value v, value first, val row, val column, bool is_inside) {
    const opcode op = f_[v].op;
    const bool has_variable = op == opcode::read || op == opcode::write;
    for (const value x : f_.operands(v).subspan(has_variable ? 1 : 0)) {
      const bool is_at_hand = found_.of(x).is_scalar() || (x >= first && !plan_.is_in_place(x));
      if (!is_at_hand && plan_.buffer_of(x) != nullptr)
        out_.became[x] = out_.fetch(*plan_.buffer_of(x), row, column).id;
    }
    const buffer* const own = plan_.buffer_of(v);
    const buffer* const variable = has_variable ? plan_.buffer_of(f_.operand(v, 0)) : nullptr;
    if (op == opcode::variable && own != nullptr) return;
    if (variable != nullptr && op == opcode::write)
      return out_.store(out_.address(*variable, row, column), out_.mapped(f_.operand(v, 1)));
    if (variable != nullptr) {
      out_.became[v] = out_.fetch(*variable, row, column).id;
    } else if (const buffer* arrays = plan_.scratch_of(v)) {
      out_.became[v] = out_.start_of(*arrays).at((row * arrays->shape.columns) + column, arrays->pitch).id;
    } else {
      write_element(v, row, column, is_inside);
    }
    if (own != nullptr) out_.store(out_.address(*own, row, column), out_.mapped(v));
  }

  void write_element(value v, val row, val column, bool is_inside = false) {
    const opcode op = f_[v].op;
    if (op == opcode::tile_of) {
      out_.became[v] = out_.operand(v, 0);
    } else if (op == opcode::tile_ids) {
      out_.became[v] = (f_[v].immediate == 0 ? column : row).id;
    } else if (ir::is_tile_operation(op)) {
      access_element(v, row, column, is_inside);
    } else {
      out_.copy(v);
    }
  }

  void access_element(value v, val row, val column, bool is_inside) {
    const tile_access access{f_, v};
    const window& part = windows_.at(v);
    if (access.gathers) row = out_.mapped(access.rows().position);
    const val address = part.address(part.row_address(row), column);
    const val loaded = f_[v].op == opcode::tile_load ? out_.declare(out_.zero(access.element)) : val{};
    const auto move = [&] {
      f_[v].op == opcode::tile_load ? out_.set(loaded, out_.load(access.element, address))
                                    : out_.store(address, out_.mapped(f_.operand(v, 1)));
    };
    if (is_inside) {
      if (f_[v].op == opcode::tile_load)
        out_.prefetch(part.address(part.row_address(row + rows_ahead), column - out_.lane));
      move();
    } else {
      // Most tiles need no mask.
      out_.when(part.has_row(row), [&] {
        out_.when(part.has_all_columns(), move, [&] { out_.when(part.has_column(column), move); });
      });
    }
    if (f_[v].op == opcode::tile_load) out_.became[v] = out_.get(loaded).id;
  }

  const ir::function& f_;
  const thread_layout& order_;
  bool is_checked_;
  shapes found_;
  effects memory_;
  plan plan_;
  vector_writer out_;
  std::map<value, window> windows_;
};

}  // namespace

ir::function lower_tiles(const ir::function& f, const thread_layout& order, vector_unit unit,
                         bool is_checked) {
  return lowering{f, order, unit, is_checked}.run();
}

}  // namespace kerjit::jit::tiles::cpu
