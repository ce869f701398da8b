// The parts of the group algorithms that do not depend on the values' type.
#include <kerjit/dsl/atomic.hpp>
#include <kerjit/dsl/group_algorithms.hpp>

#include "dsl/ir/limits.hpp"
#include "dsl/ir/operation.hpp"
#include "dsl/library/extensions.hpp"

namespace kerjit {
namespace detail {
namespace {

using ir::opcode;

lane_mask ballot(const var<bool>& test) {
  return lane_mask{emit(opcode::ballot, ir::type::u64, {test.node})};
}

lane_mask first_lanes(const var<int>& count) { return ~lane_mask{0} >> (64 - count); }

/// Shuffles move 32 or 64 bits.
handle widened(handle x, ir::type type) {
  const handle bits = emit(opcode::bit_cast, ir::unsigned_of_size(ir::size_of(type)), {x});
  return ir::size_of(type) < 4 ? convert(ir::type::u32, bits) : bits;
}

}  // namespace

handle shuffle(handle x, const var<int>& source_lane) {
  const ir::type type = type_held(x);
  if (ir::size_of(type) >= 4 && type != ir::type::pointer)
    return emit(opcode::shuffle, type, {x, source_lane.node});
  const handle bits = widened(x, type);
  const handle moved = emit(opcode::shuffle, type_held(bits), {bits, source_lane.node});
  handle result;
  repack({&moved, 1}, type, {&result, 1});
  return result;
}

lane_mask match(handle x) {
  const handle bits = widened(x, type_held(x));
  const var<std::uint64_t> own{convert(ir::type::u64, bits)};
  lane_mask same;
  KJ_IF (target_has(ir::extension::match)) {
    same = lane_mask{emit(opcode::match, ir::type::u64, {bits})};
  } else {
    for (const auto lane : loop(0, sub_group{}.get_max_local_range()))
      same |= lane_mask{shuffled(own, lane) == own} << lane;
    same &= present_lanes();
  }
  return same;
}

var<bool> may_have_returned(memory_scope within) {
  return var<bool>{
      emit(opcode::may_have_returned, ir::type::boolean, {}, static_cast<std::uint64_t>(within))};
}

lane_mask present_lanes() {
  lane_mask present = first_lanes(sub_group{}.get_local_linear_range());
  KJ_IF (may_have_returned(memory_scope::sub_group)) present = ballot(true);
  return present;
}

var<bool> all_lanes_present() {
  const sub_group lanes;
  var<bool> all = lanes.get_local_linear_range() == lanes.get_max_local_range();
  KJ_IF (may_have_returned(memory_scope::sub_group))
    all = ballot(true) == first_lanes(lanes.get_max_local_range());
  return all;
}

var<bool> is_first_present_lane() {
  var<int> first = 0;
  KJ_IF (may_have_returned(memory_scope::sub_group)) first = countr_zero(ballot(true));
  return sub_group{}.get_local_linear_id() == first;
}

var<int> present_or_own(const var<int>& lane) {
  const sub_group lanes;
  const var<unsigned> count = lanes.get_local_linear_range();
  var<bool> is_present = count == lanes.get_max_local_range() || lane < count;
  KJ_IF (may_have_returned(memory_scope::sub_group)) is_present = ballot(true) >> lane & 1;
  return where(is_present, lane, lanes.get_local_linear_id());
}

var<int> max_sub_groups() { return int{ir::limits::work_group_items} / sub_group{}.get_max_local_range(); }

present_sub_groups::present_sub_groups()
    : in_doubt_{may_have_returned(memory_scope::work_group)}, flags_{max_sub_groups()} {
  const sub_group lanes;
  KJ_IF (in_doubt_) {
    // Work-group memory starts unwritten, and only the sub-groups that remain can clear it.
    const var<bool> acts = is_first_present_lane();
    KJ_IF (acts) {
      for (const auto id : loop(0, lanes.get_group_linear_range()))
        atomic_ref{flags_[id]}.store(0, memory_order::relaxed, memory_scope::work_group);
    }
    group_barrier(group<1>{});
    KJ_IF (acts) flags_[lanes.get_group_linear_id()] = 1;
  }
}

var<bool> present_sub_groups::has(const var<int>& id) const { return !in_doubt_ || flags_[id] != 0; }

var<bool> are_sub_groups_whole() {
  const var<int> items = var<int>{linear_size(coordinate::local_size, 3)};
  return !may_have_returned(memory_scope::work_group) && items % sub_group{}.get_max_local_range() == 0;
}

void end_exchange() {
  if (may_repeat()) group_barrier(group<1>{});
}

}  // namespace detail

lane_mask group_ballot(sub_group /*g*/, const detail::condition& test) {
  return detail::ballot(var<bool>{test.value});
}
var<bool> any_of_group(sub_group g, const detail::condition& test) { return group_ballot(g, test) != 0; }
var<bool> all_of_group(sub_group g, const detail::condition& test) {
  return group_ballot(g, !var<bool>{test.value}) == 0;
}

}  // namespace kerjit
