#include <utility>

#include "dsl/ir/builder.hpp"
#include "jit/cpu/group_control.hpp"
#include "jit/cpu/phases.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::opcode;
using ir::value;

class branch_rewriter : public ir::rewriter {
 public:
  explicit branch_rewriter(const ir::function& f) : rewriter{f}, control_{f} {}

  void copy_range(value begin, value end) {
    for (value v = begin; v < end; ++v) {
      if ((*original)[v].op == opcode::if_ && control_.parted[v]) {
        rewrite_if(v);
        v = control_.regions.end[v];
      } else {
        copy(v);
      }
    }
  }

 private:
  void rewrite_if(value v) {
    const value end = control_.regions.end[v];
    const value split = control_.regions.end_of_arm(v);
    std::pair first{v + 1, split};
    std::pair second{split + 1, end};
    value skips_first = operand(v, 0);
    if (control_.holds_barrier[v]) {
      std::swap(first, second);
    } else {
      skips_first = logical_not(skips_first);
    }

    const value whole = emit(opcode::block);
    const value first_arm = emit(opcode::block);
    open_if(skips_first);
    leave(first_arm);
    close();
    copy_range(first.first, first.second);
    if (!ir::is_exit(result.instructions.back().op)) leave(whole);
    close();
    copy_range(second.first, second.second);
    close();
  }

  group_control control_;
};

}  // namespace

ir::function branches_to_leaves(const ir::function& f) {
  branch_rewriter pass{f};
  pass.copy_range(0, f.size());
  return std::move(pass.result);
}

}  // namespace kerjit::jit::cpu
