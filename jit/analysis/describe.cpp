#include "jit/analysis/describe.hpp"

#include <algorithm>

#include "jit/analysis/inline_ptx.hpp"
#include "jit/analysis/ptx_memory.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;

void note_features(const ir::function& f, ir::value v, ir::used_features& uses) {
  const ir::instruction& in = f[v];
  uses.scratch |= in.op == opcode::dynamic_memory && in.immediate == ir::scratch_tag;
  uses.sub_groups |= in.op == opcode::sub_group_size || ir::shows_sub_group(in);
  uses.group_barrier |= ir::is_group_barrier(in);
  uses.clusters |= ir::describe(in.op).has(ir::flag::of_cluster) || ir::is_barrier(in, memory_scope::cluster);
  uses.root_barrier |= ir::is_barrier(in, memory_scope::device);
  uses.atomics |= ir::is_atomic(in.op);
  uses.inline_ptx |=
      is_inline_ptx(in) || (in.op == opcode::shared_address && f.metadata.index != ir::index_kind::tiles);
  uses.print |= in.op == opcode::print;
  uses.faults |= in.op == opcode::fault || is_fault_record(f, v);
  uses.placed_wait |= in.op == opcode::wait_for_predecessor;
  uses.placed_release |= in.op == opcode::release_dependents;
}

bool may_be_global(const ir::function& f, const origin& from) {
  return (from.space == memory_space::global || from.space == memory_space::unknown) &&
         !is_fault_record(f, from.root);
}

global_accesses accesses_of_ptx(const ir::function& f, const origins& pointers, ir::value v) {
  const auto statement = f[v].as<ir::assembly>();
  const std::vector<ptx_access> written = find_ptx_accesses(f.strings[statement.text]);
  const bool synchronises = std::ranges::any_of(written, &ptx_access::synchronises);
  global_accesses found;
  switch (statement.touches) {
    case ptx_memory::none: break;
    case ptx_memory::anything: found.push_back({-1, true, true, synchronises}); break;
    case ptx_memory::operands:
      for (const ir::value operand : f.operands(v)) {
        const origin& from = pointers.of[operand];
        const bool is_const = from.parameter >= 0 && f.metadata.parameters[from.parameter].is_const;
        if (may_be_global(f, from)) found.push_back({from.parameter, true, !is_const, synchronises});
      }
      break;
    case ptx_memory::inferred:
      for (const ptx_access& access : written) {
        // The text may have changed an output by the time that it is used as an address.
        const std::uint32_t n = access.operand.value_or(f[v].operand_count);
        const bool is_followed =
            n >= statement.outputs && n < f[v].operand_count && f[f.operand(v, n)].type == ir::type::pointer;
        const origin from = is_followed ? pointers.of[f.operand(v, n)] : origin{memory_space::unknown};
        if (may_be_global(f, from))
          found.push_back({from.parameter, access.reads, access.writes, access.synchronises});
      }
      break;
  }
  return found;
}

}  // namespace

bool is_fault_record(const ir::function& f, ir::value v) {
  return v != ir::no_value && f[v].op == opcode::argument &&
         f[v].immediate == offsetof(ir::launch_values, fault_record);
}

global_access global_access_of(const ir::function& f, const origins& pointers, ir::value v) {
  const opcode op = f[v].op;
  const ir::intrinsic what = op == opcode::intrinsic ? f[v].as<ir::intrinsic>() : ir::intrinsic{};
  const bool reads = ir::reads_memory(op) || op == opcode::tile_load || what.reads_global();
  const bool writes = ir::writes_memory(op) || op == opcode::tile_store || what.writes_global();
  if (!(reads || writes) || !may_be_global(f, pointers.of[f.operand(v, 0)])) return {};
  return {pointers.of[f.operand(v, 0)].parameter, reads, writes,
          ir::is_atomic(op) && f[v].as<ir::access>().scope >= memory_scope::device};
}

global_accesses global_accesses_of(const ir::function& f, const origins& pointers, ir::value v) {
  if (f[v].op == opcode::inline_ptx) return accesses_of_ptx(f, pointers, v);
  const global_access only = global_access_of(f, pointers, v);
  return only.reads || only.writes ? global_accesses{only} : global_accesses{};
}

void describe_body(ir::function& f) {
  const origins pointers{f};
  ir::used_features uses;
  for (ir::parameter& p : f.metadata.parameters) p.read = p.written = false;
  for (const ir::value v : f.values()) {
    note_features(f, v, uses);
    for (const global_access& access : global_accesses_of(f, pointers, v)) {
      (access.parameter < 0 ? uses.reads_unknown : f.metadata.parameters[access.parameter].read) |=
          access.reads;
      (access.parameter < 0 ? uses.writes_unknown : f.metadata.parameters[access.parameter].written) |=
          access.writes;
    }
  }
  f.metadata.uses = uses;
}

}  // namespace kerjit::jit
