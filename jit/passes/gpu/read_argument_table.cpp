#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

#include "dsl/ir/argument_table.hpp"
#include "dsl/ir/builder.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {
namespace {

using ir::opcode;
using ir::value;

class table_reader : ir::rewriter {
 public:
  explicit table_reader(const ir::function& f) : rewriter{f}, f_{f}, table_{f.metadata} {}

  ir::function run() && {
    if (table_.capacity() == 0) refuse(f_, errc::invalid, "its arguments do not fit a table");
    result.metadata.argument_bytes = ir::argument_table::size_bytes;
    result.metadata.table_entry_bytes = table_.entry_bytes;
    result.metadata.brevity = {};
    find_place();
    return rewrite([&](value v) {
      const ir::instruction& in = f_[v];
      const bool is_own_axis = in.immediate < f_.metadata.rank;
      if (in.op == opcode::group_id && is_own_axis) return cast(in.type, ids_.at(in.immediate));
      if (in.op == opcode::group_count && is_own_axis) return cast(in.type, groups_along(in.immediate));
      if (in.op == opcode::argument_memory)
        return offset_bytes(entry_,
                            std::int64_t{table_.arguments_at} - std::int64_t{sizeof(ir::launch_values)});
      const auto place = in.op == opcode::argument ? place_in_entry(in.immediate) : std::nullopt;
      return place ? field(entry_, in.type, *place) : copy(v);
    });
  }

 private:
  /// Empty for what all launches share.
  [[nodiscard]] std::optional<std::size_t> place_in_entry(std::size_t offset) const {
    using values = ir::launch_values;
    if (offset >= sizeof(values)) return table_.arguments_at + offset - sizeof(values);
    if (offset == offsetof(values, skew)) return offsetof(ir::table_entry, skew);
    const std::size_t axes_bytes = 8 * std::size_t{f_.metadata.rank};
    if (offset < axes_bytes) return ir::argument_table::sizes_at + offset;
    const std::size_t inside = offset - offsetof(values, global_offset);
    return inside < axes_bytes ? std::optional{table_.offsets_at + inside} : std::nullopt;
  }

  value field(value entry, ir::type type, std::size_t offset) {
    const auto alignment = static_cast<std::uint16_t>(ir::size_of(type));
    return emit(opcode::load, type, {offset_bytes(entry, static_cast<std::int64_t>(offset))},
                ir::encode(ir::access{.alignment = alignment}));
  }

  value groups_along(std::size_t axis) {
    return cast(ir::type::u32, field(entry_, ir::type::u16, offsetof(ir::table_entry, groups) + (2 * axis)));
  }

  void find_place() {
    using enum ir::type;
    const value entries = offset_bytes(emit(opcode::argument_memory, pointer), sizeof(ir::launch_values));
    const auto entry = [&](value n) {
      return emit(opcode::address, pointer, {entries, n}, table_.entry_bytes);
    };
    const value group = cast(u32, emit(opcode::group_id, i64));
    value found = number(i32, 0);
    for (std::uint32_t left = table_.capacity(); left > 1; left -= left / 2) {
      const value later = apply_number(opcode::add, found, left / 2);
      const value has_begun = apply(opcode::less_equal, field(entry(later), u32, 0), group);
      found = emit(opcode::select, i32, {has_begun, later, found});
    }
    entry_ = entry(found);
    value rest = apply(opcode::subtract, group, field(entry_, u32, 0));
    for (std::uint32_t axis = 0; axis + 1 < f_.metadata.rank; ++axis) {
      const value count = groups_along(axis);
      ids_.at(axis) = apply(opcode::modulo, rest, count);
      rest = apply(opcode::divide, rest, count);
    }
    ids_.at(f_.metadata.rank - 1) = rest;
  }

  const ir::function& f_;
  ir::argument_table table_;
  value entry_ = ir::no_value;
  std::array<value, 3> ids_{};
};

}  // namespace

ir::function read_argument_table(const ir::function& f) { return table_reader{f}.run(); }

}  // namespace kerjit::jit::passes
