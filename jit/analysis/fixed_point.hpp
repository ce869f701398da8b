// Runs an analysis over a function until it holds, without a round for each link of a chain.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

/// The instructions that have each one as an operand.
class user_map {
 public:
  explicit user_map(const ir::function& f);

  [[nodiscard]] std::span<const ir::value> of(ir::value v) const {
    return {users_.data() + starts_[v], users_.data() + starts_[v + 1]};
  }

 private:
  std::vector<std::uint32_t> starts_;
  std::vector<ir::value> users_;
};

/// What visiting an instruction changed.
enum class news : std::uint8_t {
  none,
  result,   ///< Only what its users see, and they come later.
  earlier,  ///< Something that has been passed already: a write's variable, or a region around it.
};

/// Calls `visit(v)` on every instruction in order, until a whole round has no news for earlier ones. A few
/// rounds settle most kernels. In the others, news is handed along a chain of variables or of loops, so from
/// then on it is followed at once: to a value's users, and back to the start of a loop.
template <class Visit>
void solve(const ir::function& f, Visit visit) {
  constexpr int plain_rounds = 4;
  constexpr std::uint8_t repeats_per_round = 4;

  bool is_settled = false;
  for (int round = 0; round < plain_rounds && !is_settled; ++round) {
    is_settled = true;
    for (const ir::value v : f.values()) is_settled &= visit(v) != news::earlier;
  }
  if (is_settled) return;

  const user_map users{f};
  const auto follow = [&](ir::value from) {
    for (std::set<ir::value> pending{from}; !pending.empty();) {
      const ir::value v = pending.extract(pending.begin()).value();
      if (v != from && visit(v) == news::none) continue;
      const std::span<const ir::value> next = users.of(f[v].op == ir::opcode::write ? f.operand(v, 0) : v);
      pending.insert(next.begin(), next.end());
      from = ir::no_value;
    }
  };
  struct open_region {
    ir::value opener;
    std::size_t changes;  ///< Before its latest pass.
  };
  for (std::size_t changes = 1; changes != 0;) {
    changes = 0;
    std::vector<open_region> open;
    std::vector<std::uint8_t> repeats(f.size());
    for (ir::value v = 0; v < f.size(); ++v) {
      if (ir::opens_region(f[v].op)) open.push_back({v, changes});
      if (visit(v) == news::earlier) {
        ++changes;
        if (f[v].op == ir::opcode::write) follow(v);
      }
      if (f[v].op != ir::opcode::end) continue;
      const auto [opener, before] = open.back();
      open.pop_back();
      if (f[opener].op == ir::opcode::loop && changes != before && repeats[opener]++ < repeats_per_round)
        v = opener - 1;
    }
  }
}

}  // namespace kerjit::jit
