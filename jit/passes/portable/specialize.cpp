#include <cstring>
#include <map>

#include "dsl/ir/builder.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

ir::function specialize(const ir::function& f, const variant& wanted, const target& for_target) {
  // Where each constant parameter starts in the variant's bytes.
  std::map<const ir::parameter*, std::size_t> starts;
  std::size_t total = 0;
  for (const ir::parameter& p : f.metadata.parameters) {
    if (p.kind != ir::parameter_kind::constant) continue;
    starts[&p] = total;
    total += p.size_bytes;
  }
  if (total != wanted.constants.size())
    refuse(f, errc::invalid, "the variant's constants do not match its parameters");

  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    const ir::instruction& in = f[v];
    if (in.op == opcode::cuda_arch) return out.number(in.type, for_target.cuda_arch);
    if (in.op == opcode::has_extension)
      return out.number(in.type, for_target.has().extensions >> in.immediate & 1U);
    if (in.op == opcode::specialization) {
      const ir::parameter* p = ir::parameter_around(f.metadata, in.immediate);
      const std::size_t start = starts.contains(p) ? starts[p] + (in.immediate - p->offset) : total;
      if (start + ir::size_of(in.type) > total)
        refuse(f, errc::invalid, "it reads a constant that it does not have");
      std::uint64_t bits = 0;
      std::memcpy(&bits, &wanted.constants[start], ir::size_of(in.type));
      return out.emit(opcode::constant, in.type, {},
                      in.type == ir::type::boolean ? std::uint64_t{bits != 0} : bits);
    }
    const bool orders_launches = in.op == opcode::wait_for_predecessor || in.op == opcode::release_dependents;
    return orders_launches && !for_target.can_overlap() ? ir::no_value : out.copy(v);
  });
}

}  // namespace kerjit::jit::passes
