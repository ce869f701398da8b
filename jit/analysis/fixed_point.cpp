#include "jit/analysis/fixed_point.hpp"

#include <numeric>

namespace kerjit::jit {

user_map::user_map(const ir::function& f) : starts_{ir::count_uses(f)} {
  // Each list is filled from its end.
  starts_.push_back(0);
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  users_.resize(starts_.back());
  for (const ir::value v : f.values()) {
    for (const ir::value operand : f.operands(v)) users_[--starts_[operand]] = v;
  }
}

}  // namespace kerjit::jit
