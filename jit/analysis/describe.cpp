#include "jit/analysis/describe.hpp"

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
  uses.inline_ptx |= in.op == opcode::inline_ptx || in.op == opcode::pure_ptx;
  uses.print |= in.op == opcode::print;
  uses.faults |= in.op == opcode::fault || is_fault_record(f, v);
  uses.placed_wait |= in.op == opcode::wait_for_predecessor;
  uses.placed_release |= in.op == opcode::release_dependents;
}

}  // namespace

bool is_fault_record(const ir::function& f, ir::value v) {
  return v != ir::no_value && f[v].op == opcode::argument &&
         f[v].immediate == offsetof(ir::launch_values, fault_record);
}

global_access global_access_of(const ir::function& f, const origins& pointers, ir::value v) {
  const opcode op = f[v].op;
  if (op == opcode::inline_ptx) {
    const std::string_view text = f.strings[f[v].as<ir::assembly>().text];
    const std::size_t first_address = text.find('[');
    const bool only_prefetches = text.starts_with("prefetch") && first_address == text.rfind('[');
    const bool touches_memory = first_address != std::string::npos && !only_prefetches;
    return {-1, touches_memory, touches_memory};
  }
  if (!ir::accesses_memory(op)) return {};
  const origin& from = pointers.of[f.operand(v, 0)];
  if ((from.space != memory_space::global && from.space != memory_space::unknown) ||
      is_fault_record(f, from.root))
    return {};
  return {from.parameter, ir::reads_memory(op), ir::writes_memory(op)};
}

void describe_body(ir::function& f) {
  const origins pointers{f};
  ir::used_features uses;
  for (ir::parameter& p : f.metadata.parameters) p.read = p.written = false;
  for (const ir::value v : f.values()) {
    note_features(f, v, uses);
    const global_access access = global_access_of(f, pointers, v);
    (access.parameter < 0 ? uses.reads_unknown : f.metadata.parameters[access.parameter].read) |=
        access.reads;
    (access.parameter < 0 ? uses.writes_unknown : f.metadata.parameters[access.parameter].written) |=
        access.writes;
  }
  f.metadata.uses = uses;
}

}  // namespace kerjit::jit
