#include "jit/variants/strides.hpp"

#include <algorithm>
#include <map>

namespace kerjit::jit {

std::vector<mdspan_layout> find_mdspans(const ir::metadata& kernel) {
  std::vector<mdspan_layout> found;
  std::map<std::uint32_t, std::uint32_t> latest_by_rank;
  for (std::uint32_t n = 0; n < kernel.parameters.size(); ++n) {
    const ir::parameter& p = kernel.parameters[n];
    if (p.kind != ir::parameter_kind::mdspan) continue;
    const std::uint32_t strides = ir::strides_offset(p);
    const std::uint32_t rank = (p.offset + p.size_bytes - strides) / sizeof(std::int64_t);
    const auto bit = static_cast<std::uint8_t>(1U << std::min<std::size_t>(found.size(), 7));
    found.push_back({n, rank, strides, latest_by_rank[rank], bit});
    latest_by_rank[rank] = strides;
  }
  return found;
}

}  // namespace kerjit::jit
