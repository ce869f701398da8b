#include "jit/cuda/piece_interfaces.hpp"

#include <ranges>
#include <vector>

#include "jit/analysis/gpu/pieces.hpp"

namespace kerjit::jit::cuda {

std::map<ir::value, piece_interface> find_piece_interfaces(const ir::function& f,
                                                           const ir::region_map& regions) {
  std::map<ir::value, piece_interface> found;
  std::vector<std::pair<ir::value, piece_interface*>> open;
  for (const ir::value v : f.values()) {
    if (is_piece(f[v])) open.emplace_back(v, &found[v]);
    if (open.empty()) continue;
    for (const ir::value used : f.operands(v)) {
      for (const auto& [start, interface] : std::views::reverse(open)) {
        if (used > start || f[used].op == ir::opcode::constant) break;
        if (!(f[v].op == ir::opcode::leave ? interface->exits : interface->parameters).insert(used).second)
          break;
      }
    }
    if (regions.end[open.back().first] == v) open.pop_back();
  }
  return found;
}

}  // namespace kerjit::jit::cuda
