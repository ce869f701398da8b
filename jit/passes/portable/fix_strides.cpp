#include <map>

#include "dsl/ir/builder.hpp"
#include "jit/passes/portable/passes.hpp"
#include "jit/variants/strides.hpp"

namespace kerjit::jit::passes {

ir::function fix_strides(const ir::function& f, const launch_facts& facts) {
  using enum ir::type;
  constexpr std::uint64_t is_one = 0;
  // From each stride's place in the argument block to where it is read from.
  std::map<std::uint64_t, std::uint64_t> places;
  for (const mdspan_layout& m : find_mdspans(f.metadata)) {
    const bool follows_model = (facts.equal_strides & m.bit) != 0 && m.model_offset != 0;
    for (std::size_t d = 0; d < m.rank; ++d) {
      const std::uint64_t own = m.offset_of(d);
      places[own] = follows_model ? places.at(own - m.strides_offset + m.model_offset) : own;
    }
    if ((facts.unit_strides & m.bit) != 0) places[m.offset_of(m.rank - 1)] = is_one;
    if ((facts.column_major & m.bit) != 0 && m.rank > 1) places[m.offset_of(m.rank - 2)] = is_one;
  }
  ir::rewriter out{f};
  return out.rewrite([&](ir::value v) {
    const auto stride =
        f[v].op == ir::opcode::argument && f[v].type == i64 ? places.find(f[v].immediate) : places.end();
    if (stride == places.end()) return out.copy(v);
    if (stride->second == is_one) return out.number(i64, 1);
    const ir::value whole = out.argument(i64, stride->second);
    return facts.small ? out.cast(i64, out.cast(i32, whole)) : whole;
  });
}

}  // namespace kerjit::jit::passes
