#include "jit/passes/pass.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "jit/passes/portable/passes.hpp"
#include "jit/passes/simplify/simplify.hpp"

namespace kerjit::jit {

void pass_runner::verify(std::string_view after, const ir::function& f, ir::dialect dialect) {
  if (const auto defect = ir::find_defect(f, dialect))
    passes::refuse(f, errc::internal, fmt::format("after {}, {}", after, *defect));
}

bool pass_runner::is_disabled(std::string_view name) const {
  return std::ranges::count(disabled_, name) != 0;
}

void pass_runner::finish(std::string_view name, bool simplifies, ir::dialect dialect, ir::function& f) const {
  if (observe_ != nullptr) verify(name, f, dialect);
  if (simplifies) f = passes::simplify(f);
  if (observe_ != nullptr) (*observe_)(name, f);
}

}  // namespace kerjit::jit
