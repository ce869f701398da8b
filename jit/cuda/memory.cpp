#include "jit/cuda/memory.hpp"

#include <fmt/format.h>

#include <array>

namespace kerjit::jit::cuda {
namespace {

using ir::opcode;
using ir::type;

/// The C++ type that moves in one access.
std::string carrier(type element, std::uint32_t count) {
  if (count == 1) return std::string{ir::name_of(element == type::boolean ? type::u8 : element)};
  const bool is_wide = ir::size_of(element) == 8;
  if (ir::is_float(element)) return fmt::format("{}{}", is_wide ? "double" : "float", count);
  return fmt::format("{}{}{}", ir::is_signed(element) ? "" : "u", is_wide ? "longlong" : "int", count);
}

/// The suffix of the helper that makes the access, or nothing for a plain one.
std::string_view special_form(const named_instruction& access, memory_space space) {
  const auto how = access.in.as<ir::access>();
  if (how.alignment < ir::size_of(access.moved)) return "bytes";
  if (how.hint == cache_hint::none || space != memory_space::global) return "";
  return how.hint == cache_hint::streaming ? "cs" : "cg";
}

std::string_view scope_name(memory_scope scope, int arch) {
  constexpr std::array names{"cta", "cta", "cluster", "gpu", "sys"};
  return scope == memory_scope::cluster && arch < 90 ? "cta" : names.at(static_cast<std::size_t>(scope));
}

std::string builtin_name(opcode op) {
  if (op == opcode::atomic_exchange) return "Exch";
  if (op == opcode::atomic_cas) return "CAS";
  // The others are named as ours are: atomic_add is atomicAdd.
  std::string name{ir::describe(op).name.substr(std::string_view{"atomic_"}.size())};
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  return name;
}

/// CUDA's own functions let the compiler pick the address space and combine a warp's updates.
std::string relaxed_update(const named_instruction& atomic, memory_scope scope, memory_space space) {
  const opcode op = atomic.in.op;
  const bool keeps_type = ir::is_float(atomic.moved) || op == opcode::atomic_min || op == opcode::atomic_max;
  const std::string_view operand_type =
      ir::name_of(keeps_type ? atomic.moved : ir::unsigned_of_size(ir::size_of(atomic.moved)));
  std::string_view reach = scope <= memory_scope::work_group ? "_block" : "";
  if (scope == memory_scope::system) reach = "_system";
  if (atomic.moved == type::f32 && space != memory_space::local)
    return fmt::format("const f32 {} = kj_atomic{}_add({});", atomic.result, reach,
                       fmt::join(atomic.operands, ", "));
  return fmt::format("const {} {} = atomic{}{}(({}*){});", ir::name_of(atomic.moved), atomic.result,
                     builtin_name(op), reach, operand_type, fmt::join(atomic.operands, ", "));
}

}  // namespace

char register_class(type t) {
  if (t == type::f32) return 'f';
  if (t == type::f64) return 'd';
  if (ir::size_of(t) == 2) return 'h';
  return ir::size_of(t) == 4 ? 'r' : 'l';
}

std::string load_statement(const named_instruction& load, memory_space space) {
  const std::uint32_t count = load.in.as<ir::access>().count;
  const std::string moved = carrier(load.moved, count);
  const std::string declared =
      fmt::format("const {} {}", count == 1 ? ir::name_of(load.moved) : moved, load.result);
  const std::string_view form = special_form(load, space);
  return form.empty() ? fmt::format("{} = *({}*){};", declared, moved, load.operands[0])
                      : fmt::format("{} = kj_load_{}<{}>({});", declared, form, moved, load.operands[0]);
}

std::string store_statement(const named_instruction& store, memory_space space) {
  const std::span<const std::string> values = store.operands.subspan(1);
  const std::string moved = carrier(store.moved, values.size());
  const std::string stored =
      values.size() == 1 ? values[0] : fmt::format("{}{{{}}}", moved, fmt::join(values, ", "));
  const std::string_view form = special_form(store, space);
  return form.empty() ? fmt::format("*({}*){} = {};", moved, store.operands[0], stored)
                      : fmt::format("kj_store_{}<{}>({}, {});", form, moved, store.operands[0], stored);
}

std::vector<std::string> atomic_statements(const named_instruction& atomic, memory_space space, int arch) {
  const auto how = atomic.in.as<ir::access>();
  const opcode op = atomic.in.op;
  const bool is_relaxed = how.order == memory_order::relaxed;
  const std::string suffix =
      fmt::format("{}.b{}", scope_name(how.scope, arch), 8 * ir::size_of(atomic.moved));
  const char kind = register_class(atomic.moved);
  const bool is_update = ir::reads_memory(op) && ir::writes_memory(op);

  std::vector<std::string> lines;
  if (how.order == memory_order::seq_cst ||
      (is_update && !is_relaxed && how.order != memory_order::acquire)) {
    lines.push_back(fence_statement(how, arch));
  }
  if (op == opcode::atomic_load) {
    lines.push_back(fmt::format("{} {};", ir::name_of(atomic.moved), atomic.result));
    lines.push_back(fmt::format(R"(asm volatile("ld.{}.{} %0, [%1];" : "={}"({}) : "l"({}) : "memory");)",
                                is_relaxed ? "relaxed" : "acquire", suffix, kind, atomic.result,
                                atomic.operands[0]));
  } else if (op == opcode::atomic_store) {
    lines.push_back(fmt::format(R"(asm volatile("st.{}.{} [%0], %1;" :: "l"({}), "{}"({}) : "memory");)",
                                is_relaxed ? "relaxed" : "release", suffix, atomic.operands[0], kind,
                                atomic.operands[1]));
  } else {
    lines.push_back(relaxed_update(atomic, how.scope, space));
    if (!is_relaxed && how.order != memory_order::release)
      lines.push_back(fence_statement({.order = memory_order::acquire, .scope = how.scope}, arch));
  }
  return lines;
}

std::string fence_statement(ir::access how, int arch) {
  return fmt::format(R"(asm volatile("fence.{}.{};" ::: "memory");)",
                     how.order == memory_order::seq_cst ? "sc" : "acq_rel", scope_name(how.scope, arch));
}

std::string barrier_statement(memory_scope scope, int arch) {
  if (scope == memory_scope::sub_group) return "__syncwarp();";
  if (scope == memory_scope::device) return "kj_root_barrier();";
  if (scope == memory_scope::work_group || arch < 90) return "__syncthreads();";
  return R"(asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" ::: "memory");)";
}

}  // namespace kerjit::jit::cuda
