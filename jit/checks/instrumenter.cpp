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

std::string line_of(const ir::function& f, value v) {
  constexpr std::string_view self = __FILE__;
  constexpr std::string_view root = self.substr(0, self.rfind("jit/checks/"));
  const std::string_view file = f.locations[f[v].location].file;
  const bool is_ours = (file.starts_with(root) && file.substr(root.size()).starts_with("algorithms/")) ||
                       file.find("kerjit/algorithms/") != std::string_view::npos;
  return is_ours ? std::string{algorithms_line} : f.where(v);
}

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
       string_index(fmt::format("{}: {}", line_of(*original, at_), problem)));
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
  details.text = string_index(line_of(*original, at_));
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
