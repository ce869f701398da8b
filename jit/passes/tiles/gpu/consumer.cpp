#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "jit/passes/portable/passes.hpp"
#include "jit/passes/tiles/gpu/copies.hpp"
#include "jit/passes/tiles/gpu/roles.hpp"

namespace kerjit::jit::tiles::gpu {
namespace {

using ir::intrinsic_kind;
using ir::opcode;
using ir::value;

class consumer {
 public:
  consumer(thread_writer& out, role& own)
      : out_{out}, own_{own}, k_{out.kernel}, f_{k_.f}, held_(f_.size()), shared_(f_.size()) {}

  void run() {
    for (const statement& each : k_.found.statements()) {
      const value v = each.first;
      out_.location = f_[v].location;
      if (ir::is_tile_operation(f_[v].op)) {
        write_tile_operation(v);
      } else if (!each.shape.is_scalar() || k_.memory.must_run_once(v)) {
        write_for_elements(each);
      } else {
        write_scalar(v);
      }
      const residence& home = out_.chosen.of[v];
      if (home.shared && f_[v].op != opcode::tile_load) {
        shared_[v] = stage_of(home, out_.integer(0));
        out_.before_sharing();
        write_shared(out_, held(v), as_stored(v));
      }
      std::erase_if(taken_, [&](const auto& load) {
        const bool is_done = out_.chosen.of[load.first].last_read == each.last;
        if (is_done) release(load.first, load.second);
        return is_done;
      });
    }
  }

 private:
  [[nodiscard]] fragment held(value v) const {
    return k_.found.of(v).is_scalar() ? fragment{1, 1, {out_.mapped(v)}} : held_[v];
  }
  void hold(value v, fragment x) {
    out_.became[v] = x.at(0, 0).id;
    held_[v] = std::move(x);
  }

  [[nodiscard]] shared_value as_stored(value v) const {
    const value root = k_.root_of(v);
    const placed_tile& tile =
        shared_[root].value();  // NOLINT(bugprone-unchecked-optional-access): by the plan.
    return {tile, tile.is_flipped != (root != v)};
  }
  shared_value to_read(value v) {
    if (out_.chosen.of[k_.root_of(v)].stages == 0) out_.before_reading_shared();
    return as_stored(v);
  }
  shared_value to_load_from(value v) {
    out_.read_by_threads.insert(k_.root_of(v));
    return to_read(v);
  }

  void release(value load, const ring::stage& used) {
    const residence& home = out_.chosen.of[load];
    if (home.engine && out_.read_by_threads.contains(load) && home.is_paired)
      out_.intrinsic(intrinsic_kind::fence_engines);
    home.is_paired ? ring::release_to_pair(out_, used, own_.has_partner) : ring::release(out_, used);
  }

  void write_scalar(value v) {
    const opcode op = f_[v].op;
    if (op == opcode::barrier) return out_.meet();
    if (ir::describe(op).effect == ir::effect::control) out_.before_jump();
    for (const auto& [load, used] : taken_) {
      if (op == opcode::leave && f_.operand(v, 0) < load) release(load, used);
    }
    own_.copy_scalar(out_, v);
  }

  /// Only one of the threads that hold an element runs what has an effect, and no thread runs what could
  /// fail on a slot without one.
  void write_for_elements(const statement& each) {
    const bool runs_once =
        std::ranges::any_of(each.values(), [&](value v) { return k_.memory.must_run_once(v); });
    const bool may_fail = std::ranges::any_of(
        each.values(), [&](value v) { return ir::accesses_memory(f_[v].op) || f_[v].op == opcode::loop; });
    const ir::type t = f_[each.first].type;
    fragment results = out_.make(each.shape, [&](int i, int j) {
      if (!runs_once && !may_fail) return copy_for_element(each, i, j);
      const val result = t == ir::type::none ? val{} : out_.declare(out_.zero(t));
      out_.when(runs_once ? out_.owns(each.shape, i, j) : out_.holds(each.shape, i, j), [&] {
        const val x = copy_for_element(each, i, j);
        if (t != ir::type::none) out_.set(result, x);
      });
      return t == ir::type::none ? result : out_.get(result);
    });
    if (runs_once && out_.layout.repeats(each.shape)) {
      if (t != ir::type::none && k_.found.last_use(each.first) > each.first)
        results = spread_from_owners(out_, results, each.shape);
      spread_variables(each);
    }
    hold(each.first, std::move(results));
  }

  val copy_for_element(const statement& each, int i, int j) {
    for (const value v : each.values()) {
      for (const value x : f_.operands(v)) {
        if (x < each.first && !k_.found.of(x).is_scalar()) out_.became[x] = held_[x].at(i, j).id;
      }
      out_.location = f_[v].location;
      const bool is_id = f_[v].op == opcode::global_id;
      is_id ? own_.copy_scalar(out_, v) : static_cast<void>(out_.copy(v));
    }
    return out_.mapped(each.first);
  }

  void spread_variables(const statement& each) {
    std::set<value> written;
    for (const value v : each.values()) {
      if (f_[v].op == opcode::write && f_.operand(v, 0) < each.first) written.insert(f_.operand(v, 0));
      const origin& to = k_.memory.pointers.of[ir::writes_memory(f_[v].op) ? f_.operand(v, 0) : v];
      if (ir::writes_memory(f_[v].op) && to.space == memory_space::item && to.root < each.first) {
        passes::refuse(
            f_, errc::kernel_not_supported,
            fmt::format("at {}, a function of a single row's or column's elements writes both to memory "
                        "and to an array that is declared outside it",
                        f_.where(v)));
      }
    }
    for (const value variable : written) {
      const fragment& places = held_[variable];
      const fragment values = spread_from_owners(
          out_, out_.make(each.shape, [&](int i, int j) { return out_.get(places.at(i, j)); }), each.shape);
      out_.for_runs(each.shape, 1, [&](int i, int j) { out_.set(places.at(i, j), values.at(i, j)); });
    }
  }

  void write_tile_operation(value v) {
    const opcode op = f_[v].op;
    if (op == opcode::tile_load) return write_load(v);
    if (op == opcode::tile_store) {
      const tile_access access{f_, v};
      const fragment x = held(f_.operand(v, 1));
      return out_.chosen.of[v].is_staged ? store_staged(out_, access, out_.chosen.of[v], x)
                                         : store_directly(out_, access, held(access.rows().position), x);
    }
    if (out_.chosen.of[v].in_registers) hold(v, compute(v));
  }

  fragment compute(value v) {
    const opcode op = f_[v].op;
    const value x = f_.operand(v, 0);
    const shape own = k_.found.of(v);
    if (op == opcode::tile_of)
      return out_.make(own, [from = held(x)](int i, int j) { return from.at(i, j); });
    if (op == opcode::tile_ids)
      return out_.make(own, [&](int i, int j) {
        return (f_[v].immediate == 0 ? out_.column(own, j) : out_.row(own, i)).whole();
      });
    if (op == opcode::tile_transpose) return read_shared(out_, to_load_from(v), out_.memory);
    if (op == opcode::tile_product) return multiply(out_, operands_of_product(v));
    if (op == opcode::cluster_sum) return sum_cluster(out_, to_load_from(x));
    if (op == opcode::tile_part) {
      const part_of_tile part{f_, v};
      return k_.is_renaming(v) ? rename_part(out_, part, held(x)) : read_part(out_, part, to_load_from(x));
    }
    return reduce(out_, static_cast<ir::reduction>(f_[v].immediate), op == opcode::reduce_rows,
                  k_.found.of(x), held(x));
  }

  product_operands operands_of_product(value v) {
    const value a = f_.operand(v, 0);
    const bool is_shared = !out_.chosen.of[v].takes_left_from_registers;
    const bool is_engines =
        out_.hardware.group_products &&
        suits_instructions(out_, is_shared && as_stored(a).is_across, as_stored(f_.operand(v, 1)));
    const auto factor = [&](value x) { return is_engines ? to_read(x) : to_load_from(x); };
    return {k_.found.of(v),
            k_.found.of(a).columns,
            is_shared ? std::optional{factor(a)} : std::nullopt,
            is_shared ? fragment{} : held(a),
            factor(f_.operand(v, 1)),
            held(f_.operand(v, 2))};
  }

  void write_load(value v) {
    const residence& home = out_.chosen.of[v];
    const tile_access access{f_, v};
    if (!home.shared) return hold(v, load_directly(out_, access, held(access.rows().position)));
    if (home.stages != 0) {
      const ring::stage stage = own_.rings.at(v).await_full();
      taken_.emplace_back(v, stage);
      shared_[v] = stage_of(home, stage.number);
      if (!(home.engine && home.engine->is_sure) && out_.hardware.group_products)
        out_.intrinsic(intrinsic_kind::fence_engines);
    } else {
      const placed_tile to = stage_of(home, out_.integer(0));
      shared_[v] = to;
      const auto rows = access.gathers ? std::optional{to_load_from(access.rows().position)} : std::nullopt;
      out_.before_sharing();
      copy_by_threads(out_, access, rows, to, {out_.thread, out_.layout.threads(), 32}, [&](bool is_async) {
        if (is_async) out_.note_async_copy();
      });
      if (rows) out_.note_readers();
    }
    if (home.in_registers) hold(v, read_shared(out_, to_load_from(v), out_.memory));
  }

  thread_writer& out_;
  role& own_;
  const survey& k_;
  const ir::function& f_;
  std::vector<fragment> held_;
  std::vector<std::optional<placed_tile>> shared_;
  std::vector<std::pair<value, ring::stage>> taken_;  ///< The stages that have yet to be released, by load.
};

}  // namespace

void write_consumer(thread_writer& out, role& own) { consumer{out, own}.run(); }

}  // namespace kerjit::jit::tiles::gpu
