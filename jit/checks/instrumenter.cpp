#include "jit/checks/instrumenter.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace kerjit::jit::checks {
namespace {

using ir::opcode;
using ir::value;

std::string describe(const origin& memory) {
  if (memory.parameter >= 0) return fmt::format("argument {}", memory.parameter + 1);
  switch (memory.space) {
    case memory_space::local:
    case memory_space::cluster: return "work-group memory";
    case memory_space::item: return "a private array";
    case memory_space::table: return "a constant table";
    case memory_space::none:
    case memory_space::global:
    case memory_space::unknown: break;
  }
  return "memory";
}

}  // namespace

instrumenter::instrumenter(const ir::function& f, std::uint32_t kinds)
    : rewriter{f}, pointers{f}, regions{f}, kinds_{kinds} {}

void instrumenter::turn_to(value v) {
  at_ = v;
  has_failed_ = ir::no_value;
}

void instrumenter::fail_if(value condition, std::string_view problem,
                           const std::function<std::vector<value>()>& values) {
  open_if(condition);
  std::vector<value> shown = values ? values() : std::vector<value>{};
  for (value& each : shown) each = cast(ir::type::i64, each);
  emit(opcode::fault, ir::type::none, shown,
       string_index(fmt::format("{}: {}", original->where(at_), problem)));
  close();
  if (original->metadata.uses.root_barrier)
    has_failed_ = has_failed_ == ir::no_value ? condition : either(has_failed_, condition);
}

bool instrumenter::is_open_question(fact about, value subject, std::uint64_t detail) {
  value& until = known_until_[{about, subject, detail}];
  if (at_ < until && !original->metadata.uses.root_barrier) return false;
  const value arm = regions.parent[at_];
  until = arm == ir::no_value ? arm : regions.end_of_arm(arm);
  return true;
}

void instrumenter::notify(event details, std::initializer_list<value> operands) {
  details.text = string_index(original->where(at_));
  emit(opcode::notify, ir::type::none, operands, ir::encode(details));
}

std::string instrumenter::describe_access(value v) const {
  const opcode op = (*original)[v].op;
  const char* const verb = ir::is_atomic(op) ? "atomic on " : ir::reads_memory(op) ? "read of " : "write to ";
  return verb + describe(pointers.of[original->operand(v, 0)]);
}

std::uint32_t instrumenter::bytes_moved(value v) const { return ir::size_of(ir::moved_type(*original, v)); }

std::uint32_t instrumenter::string_index(const std::string& text) {
  const auto [known, is_new] = strings_.try_emplace(text);
  if (is_new) known->second = result.add_string(text);
  return known->second;
}

}  // namespace kerjit::jit::checks
