#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "dsl/ir/builder.hpp"
#include "dsl/ir/limits.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

std::int64_t constant_operand(const ir::function& f, value v, std::string_view what) {
  const auto known = f.integer(f.operand(v, 0));
  if (!known || *known < 0 || *known > std::int64_t{1} << 40) {
    refuse(f, errc::invalid,
           fmt::format("at {}, {} must depend only on constant parameters, and be neither negative nor huge",
                       f.where(v), what));
  }
  return *known;
}

bool needs_strict_alignment(const ir::function& f, value v) {
  const auto is_strict_span = [](const ir::parameter& p) {
    return p.kind == ir::parameter_kind::local_span && p.element_alignment > ir::max_alignment;
  };
  if (f[v].op == opcode::local_memory) return f[v].as<ir::allocation>().alignment > ir::max_alignment;
  if (f[v].op == opcode::dynamic_memory) return std::ranges::any_of(f.metadata.parameters, is_strict_span);
  return f[v].op == opcode::assume_aligned && f[v].immediate > ir::max_alignment &&
         f[f.operand(v, 0)].op == opcode::dynamic_memory;
}

/// Emits the allocation at the next offset of `total`. Wide accesses are free to use anything large enough.
value allocate(ir::rewriter& out, value v, std::uint64_t& total) {
  const ir::function& f = *out.original;
  const std::int64_t bytes = std::max<std::int64_t>(constant_operand(f, v, "an array's extent"), 1);
  const std::uint64_t alignment = std::max(f[v].as<ir::allocation>().alignment, bytes >= 16 ? 16U : 1U);
  total = ir::round_up(total, alignment) + bytes;
  return out.emit(f[v].op, ir::type::pointer, {out.number(ir::type::i64, bytes)}, alignment);
}

}  // namespace

ir::function lay_out_memory(const ir::function& f) {
  ir::rewriter out{f};
  ir::metadata& sizes = out.result.metadata;
  sizes.static_local_bytes = sizes.private_bytes = 0;
  std::map<std::uint32_t, value> first_named;
  std::uint64_t table_bytes = 0;
  for (const value v : f.values()) {
    if (f[v].op == opcode::loop && f[v].operand_count == 1) constant_operand(f, v, "an unroll count");
    if (f[v].op == opcode::table)
      table_bytes = std::max<std::uint64_t>(table_bytes, f.strings[f[v].immediate].size());
    if (needs_strict_alignment(f, v)) sizes.local_alignment = ir::max_local_alignment;
    if (f[v].op != opcode::local_memory) continue;
    const auto [first, is_new] = first_named.try_emplace(f[v].as<ir::allocation>().identity, v);
    if (f.integer(f.operand(v, 0)) != f.integer(f.operand(first->second, 0))) {
      refuse(f, errc::invalid,
             fmt::format("the calls of a function give its work_group_static at {} different extents",
                         f.where(v)));
    }
    out.became[v] = is_new ? allocate(out, v, sizes.static_local_bytes) : out.became[first->second];
  }
  if (table_bytes > ir::limits::table_bytes) {
    refuse(f, errc::invalid,
           fmt::format("a constant table has {} bytes, and the limit is {}", table_bytes,
                       ir::limits::table_bytes));
  }

  ir::function result = out.rewrite([&](value v) {
    if (f[v].op == opcode::local_memory) return out.became[v];
    return f[v].op == opcode::private_memory ? allocate(out, v, sizes.private_bytes) : out.copy(v);
  });
  if (result.metadata.private_bytes > ir::limits::private_bytes) {
    refuse(f, errc::invalid,
           fmt::format("each item's private arrays take {} bytes, and the limit is {}",
                       result.metadata.private_bytes, ir::limits::private_bytes));
  }
  return result;
}

}  // namespace kerjit::jit::passes
