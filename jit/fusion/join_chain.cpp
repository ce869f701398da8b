#include <algorithm>
#include <array>
#include <utility>

#include "jit/fusion/joining.hpp"
#include "jit/fusion/splicer.hpp"
#include "jit/passes/simplify/simplify.hpp"

namespace kerjit::jit::fusion {
namespace {

using ir::opcode;
using ir::value;

using cell_set = std::uint64_t;

constexpr cell_set bit_of(std::uint8_t cell) { return cell == no_cell ? 0 : cell_set{1} << cell; }

struct sure_uses {
  cell_set touched = 0;
  cell_set stored = 0;
};

/// What a link does to the cells.
struct cell_uses {
  /// `cell_at` is by value.
  cell_uses(const ir::function& f, const std::vector<std::uint8_t>& cell_at) {
    struct region {
      sure_uses before;
      std::optional<sure_uses> first_arm;
    };
    std::vector<region> open;
    for (const value v : f.values()) {
      const opcode op = f[v].op;
      const cell_set own = bit_of(cell_at[v]);
      if (op == opcode::load) needs_old |= own & ~sure.stored;
      if (op == opcode::store) sure.stored |= own;
      sure.touched |= own;
      if (ir::opens_region(op)) open.push_back({sure, std::nullopt});
      if (op == opcode::else_) open.back().first_arm = std::exchange(sure, open.back().before);
      if (op != opcode::end) continue;
      const sure_uses other = open.back().first_arm.value_or(open.back().before);
      sure = {sure.touched & other.touched, sure.stored & other.stored};
      open.pop_back();
    }
  }

  sure_uses sure;          ///< On every path.
  cell_set needs_old = 0;  ///< It may load them before it has stored them.
};

class chain_joiner {
 public:
  explicit chain_joiner(const chain& pattern) : pattern_{pattern} {}

  ir::function run() && {
    describe_kernel();
    std::span<const std::uint16_t> slots = pattern_.slots;
    std::span<const std::uint8_t> cells = pattern_.cells;
    for (const link* each : pattern_.links) {
      add(*each, slots, cells);
      slots = slots.subspan(each->f.metadata.parameters.size());
      cells = cells.subspan(each->accesses.size());
    }
    for (std::uint8_t n = 0; n < most_cells; ++n) {
      if ((owed_ & ~pattern_.unstored_cells & bit_of(n)) == 0) continue;
      const cell& own = cells_.at(n);
      out_.emit(opcode::store, ir::type::none, {own.address, out_.read(own.variable)}, own.how);
    }
    return passes::simplify(out_.result);
  }

 private:
  struct cell {
    value variable = ir::no_value;
    value address = ir::no_value;  ///< For the store that is owed.
    std::uint64_t how = 0;
  };

  void describe_kernel() {
    std::vector<ir::parameter> parameters(std::size_t{std::ranges::max(pattern_.slots)} + 1);
    std::vector<std::string_view> names;
    auto slot = pattern_.slots.begin();
    for (const link* each : pattern_.links) {
      names.push_back(each->f.metadata.name);
      for (const ir::parameter& own : each->f.metadata.parameters) {
        ir::parameter& shared = parameters[*slot++];
        if (shared.size_bytes == 0 || shared.is_const) shared = own;
      }
    }
    ir::metadata& kernel = out_.result.metadata;
    kernel.name = joined_name(names);
    kernel.rank = pattern_.links.front()->f.metadata.rank;
    kernel.declared.contraction = false;
    for (const ir::parameter& each : parameters) append_parameter(kernel, each);
  }

  void add(const link& next, std::span<const std::uint16_t> slots, std::span<const std::uint8_t> cells) {
    std::vector<std::uint8_t> cell_at(next.f.size(), no_cell);
    for (std::size_t n = 0; n < next.accesses.size(); ++n) cell_at[next.accesses[n].at] = cells[n];
    const cell_uses uses{next.f, cell_at};
    splicer from{out_, next.f, slots};
    for (const link::access& each : next.accesses) {
      if (cell_at[each.at] != no_cell) prepare(from, next.f, each, cell_at[each.at], uses);
    }
    held_ |= uses.sure.stored;
    owed_ |= uses.sure.stored;

    for (const value v : next.f.values()) {
      const cell_set own = bit_of(cell_at[v]);
      if (next.f[v].op == opcode::load && (held_ & own) != 0) {
        from.became[v] = out_.read(cells_.at(cell_at[v]).variable);
      } else if (next.f[v].op == opcode::store && own != 0) {
        out_.write(cells_.at(cell_at[v]).variable, from.handed_over(next.f.operand(v, 1)));
        if (((owed_ | pattern_.unstored_cells) & own) == 0) from.copy(v);
      } else {
        from.copy(v);
      }
    }
  }

  /// Before a link. Only a cell that it is sure to touch may be touched outside its branches.
  void prepare(splicer& from, const ir::function& f, const link::access& access, std::uint8_t number,
               const cell_uses& uses) {
    cell& own = cells_.at(number);
    const cell_set bit = bit_of(number);
    if (own.variable == ir::no_value) own.variable = out_.variable(out_.emit(opcode::constant, access.type));
    if (!access.writes && (uses.needs_old & uses.sure.touched & ~held_ & bit) != 0) {
      const value address = from.copy_address(f.operand(access.at, 0));
      out_.write(own.variable, out_.emit(opcode::load, access.type, {address}, f[access.at].immediate));
      held_ |= bit;
    }
    if (access.writes && (uses.sure.stored & bit) != 0) {
      own.address = from.copy_address(f.operand(access.at, 0));
      own.how = f[access.at].immediate;
    }
  }

  const chain& pattern_;
  ir::builder out_;
  std::array<cell, most_cells> cells_;
  cell_set held_ = 0;  ///< Their variables have their values.
  cell_set owed_ = 0;  ///< Memory gets theirs at the end.
};

}  // namespace

ir::function join_chain(const chain& pattern) { return chain_joiner{pattern}.run(); }

}  // namespace kerjit::jit::fusion
