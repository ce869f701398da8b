// Emits the instructions that are not control flow, and keeps what each value became.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "jit/cpu/llvm/operations/code.hpp"
#include "jit/cpu/llvm/operations/packet_value.hpp"
#include "jit/cpu/plan.hpp"

namespace kerjit::jit::cpu {

/// A loop in which the whole group moves on by a number of items that is no constant. Both are i64.
struct grid_stride {
  term step, end;
};

/// What the code at the point of emission can see.
struct surroundings {
  term arguments, context, memory, dynamic_memory;  ///< As in `kernel_entry`.
  term group;                                       ///< Its number in the run.
  term run_length;
  term packet;
  term mask;                  ///< The active lanes.
  bool may_be_empty = false;  ///< Whether no lane may be active. Only arithmetic is emitted then.
  std::span<const LLVMMetadataRef> lines{};  ///< By location; empty without line information.
  grid_stride stride{};                      ///< Of the innermost loop; empty unless it is one.
};

class instruction_emitter {
 public:
  instruction_emitter(code& c, const kernel_plan& plan, const surroundings& here);

  void emit(ir::value v);

  /// A variable's parts are the addresses of its parts.
  [[nodiscard]] const packet_value& operator[](ir::value v) const { return values_[v]; }

 private:
  /// Lane k has the pointer that `pointers` has in lane `order[k]`.
  struct reordering {
    packet_value pointers;
    term order;
  };

  [[nodiscard]] const packet_value& operand(ir::value v, std::size_t n) const {
    return values_[f_.operand(v, n)];
  }
  [[nodiscard]] std::vector<term> compact_operands(ir::value v) const;

  std::vector<term> compute(ir::value v);
  std::vector<term> pure(ir::value v);
  term pure_on(ir::value v, std::span<const term> x);
  term lead_at(ir::value v, std::uint32_t lane);
  term lanes_below(ir::value v);
  term constant_value(const ir::instruction& in);
  term argument_value(const ir::instruction& in);
  term context_field(std::size_t offset_bytes, LLVMTypeRef t, std::uint64_t index = 0);
  [[nodiscard]] ir::value index_behind(ir::value pointer) const;
  [[nodiscard]] std::optional<reordering> as_reordered_run(ir::value pointer, ir::type element) const;
  [[nodiscard]] bool is_evenly_spaced(ir::value v, int depth) const;
  term spaced_at(ir::value v, std::uint32_t lane);
  term distance_in_trips(std::int64_t item_bytes);
  term prefetch_distance(ir::value v, const packet_value& pointers);
  term access(ir::value v);
  term atomic(ir::value v);
  term shuffle_lanes(ir::value v);
  std::vector<term> variable_access(ir::value v);
  void print_lanes(ir::value v);
  void notify_checker(ir::value v);

  code& c_;
  const kernel_plan& plan_;
  const ir::function& f_;
  const surroundings& here_;
  std::vector<std::uint32_t> uses_;
  std::vector<packet_value> values_;
  term notice_operands_;  ///< The function's one `checks::notice_operands`, made for the first notice.
  std::uint32_t constants_ = 0;
  bool runs_all_groups_;  ///< Whether the plan itself goes through the run of groups.
  bool has_loop_;
  std::int64_t stream_bytes_;  ///< Each array's share of `prefetched_bytes`.
};

}  // namespace kerjit::jit::cpu
