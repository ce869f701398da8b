#include <algorithm>
#include <limits>
#include <set>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/gpu/item_steps.hpp"
#include "jit/analysis/weight.hpp"
#include "jit/passes/gpu/coarsen.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "jit/passes/portable/passes.hpp"
#include "jit/passes/simplify/simplify.hpp"

namespace kerjit::jit::passes {
namespace {

using ir::opcode;
using ir::value;
using box = std::array<std::uint32_t, 3>;

/// Of a thread's code, and in 32-bit words of what it loads. More would take too long to compile, and too
/// many registers.
constexpr std::uint64_t most_weight = 2500;
constexpr std::uint64_t most_loaded_words = 128;
constexpr std::uint32_t most_rows = 8;
/// What a thread costs besides its accesses, in accesses.
constexpr double thread_cost = 4;
/// More, if it ends by combining its reducers' values with its sub-group's.
constexpr double reducers_cost = 12;
/// A larger box must cost at most this share of the best smaller one.
constexpr double worthwhile = 0.9;

/// Says in the IR what `aligned_rows` says, so that the alignment of each access follows from it.
ir::function state_alignment(const ir::function& f, const variant_choices& choices) {
  ir::rewriter out{f};
  const auto as_multiple = [&](value v) {
    return out.apply_number(opcode::bit_and, out.copy(v), -std::int64_t{choices.row_pack});
  };
  return out.rewrite([&](value v) {
    if (f[v].op == opcode::global_offset && f[v].immediate == 0) return as_multiple(v);
    if (f[v].op != opcode::argument) return out.copy(v);
    for (const mdspan_layout& m : choices.mdspans) {
      const ir::parameter& p = f.metadata.parameters[m.parameter];
      if (f[v].immediate == p.offset)
        return out.emit(opcode::assume_aligned, f[v].type, {out.copy(v)},
                        std::uint64_t{choices.row_pack} * p.element_bytes);
      if (f[v].immediate >= m.offset_of(0) && f[v].immediate < m.offset_of(m.rank - 1)) return as_multiple(v);
    }
    return out.copy(v);
  });
}

/// The threads at the ends of every row would leave the others, and stall half of all warps.
bool branches_along_rows(const ir::function& f) {
  const std::vector<item_step> steps = find_item_steps(f, {2, 1, 1});
  return std::ranges::any_of(f.values(), [&](value v) { return f[v].op == opcode::if_ && steps[v].differs; });
}

/// For one item, in passes of a warp through the first-level cache; infinite if the thread would be too
/// large.
double cost_of(const ir::function& f, const thread_items& items, bool disjoint) {
  const std::uint32_t count = items.count[0] * items.count[1] * items.count[2];
  ir::function thread = simplify(share_thread(f, items, item_order::only_together));
  thread = simplify(split_addresses(thread, true, true));
  if (items.count[0] > 1) thread = simplify(merge_accesses(thread, disjoint));
  std::set<std::pair<opcode, value>> accesses;
  std::uint64_t weight = 0;
  std::uint64_t words = 0;
  double passes = thread_cost + (ir::contains(f, opcode::combine) ? reducers_cost : 0);
  for (const value v : thread.values()) {
    weight += weight_of(thread[v]);
    if (!ir::accesses_memory(thread[v].op) || !accesses.emplace(thread[v].op, thread.operand(v, 0)).second)
      continue;
    const std::uint32_t size_bytes = ir::size_of(ir::moved_type(thread, v));
    const std::uint32_t moved = size_bytes * thread[v].as<ir::access>().count;
    if (thread[v].op == opcode::load) words += ir::divide_up(moved, 4U);
    // In a packed row, lanes are 16 bytes apart however little one access moves. A whole one is aligned, and
    // so costs less than four that may not be.
    passes += items.count[0] == 1 ? std::max(1U, moved / 4) : moved == size_bytes ? 4 : 3;
  }
  const bool fits = weight <= most_weight && words <= most_loaded_words;
  return fits ? passes / count : std::numeric_limits<double>::infinity();
}

/// The cost below which an item only waits for its bytes.
double cost_of_memory(const ir::metadata& kernel) {
  std::uint32_t bytes = 0;
  for (const ir::parameter& p : kernel.parameters) {
    if (p.kind == ir::parameter_kind::mdspan) bytes += p.element_bytes * (int{p.read} + int{p.written});
  }
  return bytes;
}

/// Those of so many items, with the longest along axis 1 first.
std::vector<box> boxes_of(std::uint32_t count, coarsening layout, std::uint32_t row_pack) {
  std::vector<box> boxes;
  const std::uint32_t deepest = layout == coarsening::planes ? 4 : 1;
  for (const std::uint32_t width : std::set{1U, row_pack}) {
    for (std::uint32_t depth = 1; depth <= deepest && width * depth <= count; depth *= 2) {
      if (count / width <= most_rows) boxes.push_back({width, count / width / depth, depth});
    }
  }
  return boxes;
}

}  // namespace

ir::function walk(const ir::function& f, const variant_choices& choices, const launch_facts& facts) {
  std::uint64_t weight = 0;
  for (const ir::instruction& in : f.instructions) {
    weight += prevents_coarsening(in.op) ? most_weight : weight_of(in);
  }
  if (2 * weight > most_weight) return guard_range(f, true);

  const bool packs = facts.aligned_rows && !branches_along_rows(f);
  const ir::function aligned = packs ? simplify(state_alignment(f, choices)) : f;
  const auto kernel_for = [&](const box& items) -> const ir::function& { return items[0] > 1 ? aligned : f; };
  const std::uint32_t row_pack = packs ? choices.row_pack : 1;
  const double memory = cost_of_memory(f.metadata);
  box best{1, 1, 1};
  double least = std::numeric_limits<double>::infinity();
  for (std::uint32_t count = 2; count <= std::max(most_rows, 2 * row_pack); count *= 2) {
    double to_beat = worthwhile * least;
    if (to_beat < memory && (best[0] > 1 || count > row_pack)) break;
    for (const box& items : boxes_of(count, facts.coarsening, row_pack)) {
      const double cost = cost_of(kernel_for(items), {facts.coarsening, items}, facts.disjoint);
      if (cost >= to_beat) continue;
      to_beat = least = cost;
      best = items;
    }
  }
  if (best == box{1, 1, 1}) return guard_range(f, true);
  ir::function walked = share_thread(kernel_for(best), {facts.coarsening, best}, item_order::together);
  walked.metadata.items_per_thread.assign(best.begin(), best.end());
  return walked;
}

}  // namespace kerjit::jit::passes
