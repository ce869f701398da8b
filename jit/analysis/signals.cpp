#include "jit/analysis/signals.hpp"

#include "jit/analysis/describe.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;

bool reaches_other_launches(const ir::instruction& in) {
  return in.as<ir::access>().scope >= memory_scope::device;
}

}  // namespace

bool is_wide_fence(const ir::function& f, ir::value v) {
  if (f[v].op != opcode::inline_ptx) return f[v].op == opcode::fence && reaches_other_launches(f[v]);
  const std::string& text = f.strings[f[v].as<ir::assembly>().text];
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  return (has("fence") || has("membar")) && (has(".gpu") || has(".gl") || has(".sys"));
}

ir::signals find_signals(const ir::function& f) {
  const origins pointers{f};
  const std::vector<std::uint32_t> uses = ir::count_uses(f);
  const ir::region_map regions{f};
  ir::signals found;
  for (const ir::value v : f.values()) {
    if (is_wide_fence(f, v)) {
      found.sent |= ir::unknown_memory_wait_bit;
      if (f[v].op != opcode::fence || f[v].as<ir::access>().order != memory_order::release)
        found.received |= ir::unknown_memory_wait_bit;
    }
    for (const global_access& access : global_accesses_of(f, pointers, v)) {
      if (!access.signals) continue;
      const std::uint32_t bit =
          access.parameter < 0 ? ir::unknown_memory_wait_bit : ir::wait_bit(access.parameter);
      if (access.writes) found.sent |= bit;
      // Inline PTX may act on what it reads by itself, in a loop of its own.
      const bool branches = f[v].op == opcode::inline_ptx &&
                            f.strings[f[v].as<ir::assembly>().text].find("bra") != std::string::npos;
      if (!access.reads || (uses[v] == 0 && !branches)) continue;
      found.received |= bit;
      const bool takes_ticket = f[v].op == opcode::atomic_add && f.integer(f.operand(v, 1)) != 0;
      if (branches || (regions.loop_around[v] != ir::no_value && !takes_ticket)) found.polled |= bit;
    }
  }
  return found;
}

}  // namespace kerjit::jit
