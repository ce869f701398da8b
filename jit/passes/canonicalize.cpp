#include "jit/passes/canonicalize.hpp"

#include <algorithm>
#include <utility>

#include "dsl/ir/verify.hpp"
#include "jit/analysis/describe.hpp"
#include "jit/analysis/rules.hpp"
#include "jit/passes/portable/passes.hpp"
#include "jit/passes/simplify/simplify.hpp"
#include "jit/variants/variant_choices.hpp"
#include "support/default_arithmetic.hpp"

namespace kerjit::jit {

canonical_kernel canonicalize(const ir::function& traced) {
  if (const auto defect = ir::find_defect(traced))
    passes::refuse(traced, errc::internal, "as traced, " + *defect);
  if (const auto poll = find_plain_poll(traced)) passes::refuse(traced, errc::invalid, *poll);
  if (const auto shared = find_shared_by_elements(traced)) passes::refuse(traced, errc::invalid, *shared);
  const support::default_arithmetic folding;
  ir::function canonical = passes::simplify(passes::apply_properties(traced));
  canonical.metadata.uses.sub_groups = ir::contains(traced, ir::opcode::sub_group_size);
  return from_canonical(std::move(canonical));
}

canonical_kernel from_canonical(ir::function canonical) {
  // The sub-group size has been folded, but the kernel can still tell it.
  const bool asked_for_size = canonical.metadata.uses.sub_groups;
  describe_body(canonical);
  canonical.metadata.uses.sub_groups |= asked_for_size;
  if (const auto broken = find_broken_rule(canonical)) passes::refuse(canonical, errc::invalid, *broken);
  variant_choices choices = find_choices(canonical);
  return {std::move(canonical), std::move(choices)};
}

}  // namespace kerjit::jit
