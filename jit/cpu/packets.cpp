#include "jit/cpu/packets.hpp"

#include <kerjit/error.hpp>

#include <algorithm>
#include <bit>

#include "dsl/ir/builder.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::opcode;
using ir::type;
using ir::value;

bool shows_sub_groups(const ir::function& f) {
  return f.metadata.uses.sub_groups || std::ranges::any_of(f.instructions, ir::shows_sub_group);
}

/// Two registers of 32-bit values hide the latency of most chains of arithmetic, and spill little.
std::uint32_t preferred_width(const isa& set) { return set.register_bytes / 2; }

class id_lowering : public ir::rewriter {
 public:
  id_lowering(const ir::function& f, const packet_layout& packets) : rewriter{f}, packets_{packets} {}

  value replace(value v) {
    const ir::instruction& in = (*original)[v];
    if (in.op == opcode::local_id) return local_id(in.immediate);
    if (in.op == opcode::local_size) return number(type::i32, packets_.local_size.at(in.immediate));
    if (in.op == opcode::lane) return emit(opcode::packet_lane, type::i32);
    if (in.op == opcode::sub_group_id) return emit(opcode::packet, type::i32);
    const value copied = copy(v);
    if (in.op == opcode::phase) retire_idle_lanes();
    return copied;
  }

 private:
  value position() {
    const value first = apply_number(opcode::multiply, emit(opcode::packet, type::i32), packets_.items);
    return packets_.items == 1 ? first : apply(opcode::add, first, emit(opcode::packet_lane, type::i32));
  }

  value column() {
    return packets_.rows() == 1 ? position() : apply_number(opcode::modulo, position(), packets_.row_lanes);
  }

  value local_id(std::uint64_t axis) {
    if (packets_.local_size.at(axis) == 1) return number(type::i32, 0);
    if (axis == 0) return column();
    const value row =
        packets_.row_lanes == 1 ? position() : apply_number(opcode::divide, position(), packets_.row_lanes);
    if (packets_.local_size.at(3 - axis) == 1) return row;
    return apply_number(axis == 1 ? opcode::modulo : opcode::divide, row, packets_.local_size[1]);
  }

  void drop_out_from(std::uint32_t limit, value index) {
    open_if(apply(opcode::less_equal, number(type::i32, limit), index));
    emit(opcode::drop_out);
    close();
  }

  void retire_idle_lanes() {
    const std::uint32_t lanes = packets_.row_lanes * packets_.rows();
    if (lanes % packets_.items != 0) drop_out_from(lanes, position());
    if (packets_.row_lanes != packets_.local_size[0]) drop_out_from(packets_.local_size[0], column());
  }

  packet_layout packets_;
};

}  // namespace

packet_layout choose_packets(const ir::function& f, const launch_facts& facts, const isa& set) {
  packet_layout packets;
  std::ranges::copy(facts.local_size, packets.local_size.begin());
  if (packets.local_size[0] == 0) packets.local_size = f.metadata.declared.work_group_size;
  if (packets.local_size[0] == 0) {
    throw error{errc::invalid, "a kernel is compiled for the CPU once its work-group size is known"};
  }

  packets.row_lanes = packets.local_size[0];
  if (shows_sub_groups(f)) {
    packets.width = ir::sub_group_size(f.metadata);
  } else {
    if (packets.rows() > 1) {
      // Idle lanes cost less than the gathers that rows of odd length would need.
      const std::uint32_t run = std::min(std::bit_ceil(packets.row_lanes), set.register_bytes / 4);
      packets.row_lanes = ir::round_up(packets.row_lanes, run);
    }
    packets.width =
        std::clamp(std::bit_ceil(packets.row_lanes * packets.rows()), shortest_run, preferred_width(set));
  }
  packets.items = packets.width;
  packets.count = ir::divide_up(packets.row_lanes * packets.rows(), packets.width);
  return packets;
}

std::optional<packet_layout> one_item_per_packet(const ir::function& f, const packet_layout& usual) {
  if (shows_sub_groups(f)) return std::nullopt;
  return packet_layout{usual.local_size, shortest_run, 1, usual.local_size[0],
                       usual.local_size[0] * usual.rows()};
}

ir::function lower_local_ids(const ir::function& f, const packet_layout& packets) {
  id_lowering pass{f, packets};
  return pass.rewrite([&](value v) { return pass.replace(v); });
}

}  // namespace kerjit::jit::cpu
