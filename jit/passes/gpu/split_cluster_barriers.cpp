#include <string>
#include <utility>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/origins.hpp"
#include "jit/passes/gpu/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

class barrier_splitter {
 public:
  explicit barrier_splitter(const ir::function& f) : f_{f}, pointers_{f}, regions_{f}, out_{f} {}

  ir::function run() && {
    bool has_only_read = false;  // Work-group memory, since a cluster barrier.
    bool owes_wait = false;
    for (value v = 0, next = 0; v < f_.size(); v = next) {
      next = ir::opens_region(f_[v].op) ? regions_.end[v] + 1 : v + 1;
      bool only_reads = true;
      bool needs_wait = false;
      for (value inside = v; inside < next; ++inside) {
        only_reads &= is_harmless_before_arrival(inside);
        needs_wait |= !is_harmless_before_wait(inside);
      }
      if (needs_wait && std::exchange(owes_wait, false)) emit("wait");
      if (ir::is_barrier(f_[v], memory_scope::cluster) && has_only_read) {
        emit("arrive");
        owes_wait = true;
      } else {
        for (value inside = v; inside < next; ++inside) out_.copy(inside);
      }
      has_only_read = ir::is_barrier(f_[v], memory_scope::cluster) ? !owes_wait : has_only_read && only_reads;
    }
    if (owes_wait) emit("wait");
    return std::move(out_.result);
  }

 private:
  [[nodiscard]] memory_space space_of(value access) const {
    return pointers_.of[f_.operand(access, 0)].space;
  }
  [[nodiscard]] bool writes(value v) const { return ir::describe(f_[v].op).effect == ir::effect::write; }

  [[nodiscard]] bool is_harmless_before_arrival(value v) const {
    if (writes(v) || !ir::reads_memory(f_[v].op)) return !writes(v);
    return space_of(v) != memory_space::global && space_of(v) != memory_space::unknown;
  }

  [[nodiscard]] bool is_harmless_before_wait(value v) const {
    if (f_[v].op != opcode::store) return !writes(v) && f_[v].op != opcode::return_;
    return space_of(v) == memory_space::global || space_of(v) == memory_space::item;
  }

  void emit(std::string_view half) {
    const auto text = out_.result.add_string("barrier.cluster." + std::string{half} + ";");
    out_.emit(opcode::inline_ptx, ir::type::none, {},
              ir::encode(ir::assembly{static_cast<std::uint32_t>(text), 0}));
  }

  const ir::function& f_;
  origins pointers_;
  ir::region_map regions_;
  ir::rewriter out_;
};

}  // namespace

ir::function split_cluster_barriers(const ir::function& f) { return barrier_splitter{f}.run(); }

}  // namespace kerjit::jit::passes
