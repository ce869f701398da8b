#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/offsets.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {
namespace {

using ir::opcode;
using ir::value;

constexpr std::size_t most_separate_stores = 128;

/// Stores with no other effect between them, which fill one private array upwards: all with constants, or all
/// from one stretch of the argument block.
struct copy {
  value array = ir::no_value;
  opcode copied{};
  std::int64_t copied_start = 0;  ///< Where the array would start in the argument block.
  bool has_fresh_array = false;   ///< Then what lies between the stores may be written too.
  std::int64_t first_byte = 0;
  std::int64_t end_byte = 0;
  std::int64_t word_bytes = 0;
  std::vector<value> stores;
};

std::vector<copy> find_copies(const ir::function& f, const std::vector<offset_pointer>& offsets) {
  const ir::region_map regions{f};
  std::vector<bool> is_used(f.size());
  std::vector<copy> found;
  copy open;
  const auto close = [&] {
    if (open.stores.size() > most_separate_stores) found.push_back(std::move(open));
    open = {};
  };
  const auto add = [&](value store) {
    const offset_pointer& to = offsets[f.operand(store, 0)];
    const ir::instruction& stored = f[f.operand(store, 1)];
    const bool is_known = stored.op == opcode::argument || stored.op == opcode::constant;
    if (!is_known || f[to.base].op != opcode::private_memory || to.bytes < 0) return close();
    const auto start =
        stored.op == opcode::argument ? static_cast<std::int64_t>(stored.immediate) - to.bytes : 0;
    const bool follows = open.has_fresh_array ? to.bytes >= open.end_byte : to.bytes == open.end_byte;
    const std::int64_t size_bytes = ir::size_of(stored.type);
    if (open.array != to.base || open.copied != stored.op || open.copied_start != start || !follows) {
      close();
      const bool is_fresh = !is_used[to.base] && regions.parent[store] == regions.parent[to.base];
      open = {to.base, stored.op, start, is_fresh, to.bytes, to.bytes, size_bytes, {}};
    }
    const std::uint64_t steps =
        open.word_bytes | size_bytes | to.bytes | start | f[store].as<ir::access>().alignment;
    open.word_bytes = std::int64_t{1} << std::countr_zero(steps);
    open.end_byte = to.bytes + size_bytes;
    open.stores.push_back(store);
  };
  for (const value v : f.values()) {
    if (f[v].op == opcode::store) {
      add(v);
    } else if (ir::describe(f[v].op).effect != ir::effect::none) {
      close();
    }
    for (const value operand : f.operands(v)) {
      const value base = offsets[operand].base;
      if (offsets[v].base != base) is_used[base] = true;
    }
  }
  close();
  return found;
}

value emit_source(ir::rewriter& out, const copy& whole, const std::vector<offset_pointer>& offsets) {
  if (whole.copied == opcode::argument)
    return out.offset_bytes(out.emit(opcode::argument_memory, ir::type::pointer),
                            whole.copied_start + whole.first_byte);
  const ir::function& f = *out.original;
  std::string bytes(whole.end_byte - whole.first_byte, '\0');
  for (const value store : whole.stores) {
    const ir::instruction& stored = f[f.operand(store, 1)];
    std::memcpy(&bytes[offsets[f.operand(store, 0)].bytes - whole.first_byte], &stored.immediate,
                ir::size_of(stored.type));
  }
  return out.emit(opcode::table, ir::type::pointer, {}, out.result.add_string(bytes));
}

void emit_loop(ir::rewriter& out, const copy& whole, value from) {
  const value to = out.offset_bytes(out.became[whole.array], whole.first_byte);
  const auto word_bytes = static_cast<std::uint16_t>(whole.word_bytes);
  const std::uint64_t how = ir::encode(ir::access{.alignment = word_bytes});
  const value counter = out.variable(out.number(ir::type::i32, 0));
  const value loop = out.emit(opcode::loop);
  const value n = out.read(counter);
  out.open_if(out.apply_number(opcode::equal, n, (whole.end_byte - whole.first_byte) / word_bytes));
  out.leave(loop);
  out.close();
  const auto word = [&](value first) {
    return out.emit(opcode::address, ir::type::pointer, {first, n}, word_bytes);
  };
  const value loaded = out.emit(opcode::load, ir::unsigned_of_size(word_bytes), {word(from)}, how);
  out.emit(opcode::store, ir::type::none, {word(to), loaded}, how);
  out.write(counter, out.apply_number(opcode::add, n, 1));
  out.close();
}

}  // namespace

ir::function roll_copies(const ir::function& f) {
  const std::vector<offset_pointer> offsets = find_offsets(f);
  const std::vector<copy> copies = find_copies(f, offsets);
  std::vector<const copy*> copy_of(f.size());
  for (const copy& each : copies) {
    for (const value store : each.stores) copy_of[store] = &each;
  }
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    const copy* whole = copy_of[v];
    if (whole == nullptr) return out.copy(v);
    if (v == whole->stores.front()) emit_loop(out, *whole, emit_source(out, *whole, offsets));
    return ir::no_value;
  });
}

}  // namespace kerjit::jit::passes
